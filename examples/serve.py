"""A small HTTP service in front of a saved predictor. It needs FastAPI and Uvicorn.

    graphsparse predict edges.csv --save shop.predictor --output links.csv
    python examples/serve.py shop.predictor

It listens on localhost only, and has no authentication. Changes last until it stops, unless
`POST /save` writes them to the file.
"""

import sys
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from fastapi import FastAPI, Query, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse

import graphsparse as gs

Rows = list[dict[str, Any]]


def service(path: Path) -> FastAPI:
    """Requests run in threads, and need no lock: each sees the graph before a change or after."""
    app, predictor = FastAPI(title="Link predictions"), gs.LinkPredictor.load(path)
    predictor.predict(1, predictor.edges_.nodes.sides[0][:1])  # so that no caller waits for this
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1"])

    @app.exception_handler(ValueError)
    def refuse(_: Request, error: ValueError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.get("/lists/{name}")
    def listed(name: str, top_k: Annotated[int, Query(ge=1, le=1000)] = 10) -> Rows:
        return predictor.predict(top_k, [name], unknown="popular").to_dict("records")

    @app.get("/evidence")
    def evidence(source: str, target: str) -> Rows:
        pair = pd.DataFrame({"source": [source], "target": [target]})
        return predictor.explain(pair).to_dict("records")

    @app.post("/links", status_code=204)
    def add(rows: Rows) -> None:
        predictor.update(pd.DataFrame(rows))

    @app.delete("/nodes/{name}", status_code=204)
    def forget(name: str) -> None:
        predictor.remove(nodes=[name])

    @app.post("/save", status_code=204)
    def save() -> None:
        predictor.save(path)

    return app


if __name__ == "__main__":
    import uvicorn

    uvicorn.run(service(Path(sys.argv[1])), host="127.0.0.1", port=8000)
