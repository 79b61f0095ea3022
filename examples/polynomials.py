"""Add two multilinear polynomials in 40 variables that list their variables in different orders.

A polynomial is a tensor of shape (2,) * 40. An entry's coordinates are the exponents of a term and
its value is the coefficient. Dense, it would have 2**40 elements.
"""

import torch

from graphsparse import coo


def polynomial(terms: dict[str, int], variables: list[str]) -> torch.Tensor:
    exponents = [[int(name in term.split()) for term in terms] for name in variables]
    shape = (2,) * len(variables)
    return torch.sparse_coo_tensor(exponents, list(terms.values()), shape, check_invariants=True)


def spell(p: torch.Tensor, variables: list[str]) -> str:
    p = p.coalesce()
    terms = []
    for exponents, coefficient in zip(p.indices().t().tolist(), p.values().tolist(), strict=True):
        names = [name for name, exponent in zip(variables, exponents, strict=True) if exponent]
        terms.append(" ".join([str(coefficient), *names]))
    return " + ".join(terms)


p_variables = [f"x{i}" for i in range(40)]
q_variables = p_variables[7:] + p_variables[:7]
p = polynomial({"x0 x39": 3, "x5": 2, "": 1}, p_variables)
q = polynomial({"x0 x39": 4, "x1 x2 x20": 5, "": 8}, q_variables)

# Line the dimensions of q up with those of p; torch then adds the two.
total = p + coo.permute(q, [q_variables.index(name) for name in p_variables])

print("p =", spell(p, p_variables))
print("q =", spell(q, q_variables))
print("p + q =", spell(total, p_variables))
