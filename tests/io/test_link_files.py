import pandas as pd
import pyarrow.parquet as pq

from graphsparse.io import write_links

LINKS = pd.DataFrame({"source": ["ann", "bo"], "target": ["cy", "di"]})


def test_missing_text_is_written_as_missing(tmp_path):
    links = LINKS.assign(team=[None, "red"])
    write_links(links, tmp_path / "links.csv")
    assert (tmp_path / "links.csv").read_text() == "source,target,team\nann,cy,\nbo,di,red\n"
    write_links(links, tmp_path / "links.parquet")
    assert pq.read_table(tmp_path / "links.parquet")["team"].to_pylist() == [None, "red"]


def test_shared_neighbors_are_written_without_their_count(tmp_path):
    shared, path = [["di"], ["ann", "cy"]], tmp_path / "links.parquet"
    links = LINKS.assign(shared_neighbors=shared)
    write_links([links[:0], links], path)
    assert pq.read_table(path)["shared_neighbors"].to_pylist() == shared
