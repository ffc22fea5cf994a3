"""A SQLite FTS5 index of the standard library's docstrings, and three ways to search it."""

import ast
import re
import sqlite3
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from streamfuse import Hit

_SKIPPED = {"test", "idlelib", "turtledemo", "encodings", "pydoc_data"}
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_SCHEMA = """
    CREATE TABLE docs (name TEXT, body TEXT);
    CREATE VIRTUAL TABLE by_body USING fts5(name UNINDEXED, body, content=docs, tokenize=porter);
    CREATE VIRTUAL TABLE by_name USING fts5(name, body UNINDEXED, content=docs, tokenize=trigram);
"""


def build_index(path: Path) -> int:
    """Index the public names, and return how many there are. Nothing is imported to do so."""
    docs = dict(_docstrings())
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA)
        database.executemany("INSERT INTO docs VALUES (?, ?)", docs.items())
        database.execute("INSERT INTO by_body (by_body) VALUES ('rebuild')")
        database.execute("INSERT INTO by_name (by_name) VALUES ('rebuild')")
    return len(docs)


def _docstrings() -> Iterator[tuple[str, str]]:
    root = Path(sysconfig.get_path("stdlib"))
    for top in sorted(sys.stdlib_module_names - _SKIPPED):
        for file in sorted([*root.glob(f"{top}.py"), *root.glob(f"{top}/**/*.py")]):
            module = ".".join(file.relative_to(root).with_suffix("").parts)
            yield from _documented(module.removesuffix(".__init__"), ast.parse(file.read_bytes()))


def _documented(
    name: str, node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
) -> Iterator[tuple[str, str]]:
    if text := ast.get_docstring(node):
        yield name, text.encode(errors="replace").decode()  # SQLite refuses lone surrogates
    if isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            if isinstance(child, _DEFINITIONS) and not child.name.startswith("_"):
                yield from _documented(f"{name}.{child.name}", child)


# Each turns the query's words into terms. They are quoted, so none is read as FTS5 syntax.
def _words(words: list[str]) -> list[str]:
    return [f'"{word}"' for word in words]


def _substrings(words: list[str]) -> list[str]:
    return _words([word for word in words if len(word) >= 3])


def _neighbours(words: list[str]) -> list[str]:
    return [f'NEAR("{a}" "{b}", 3)' for a, b in pairwise(words)] or [f'^"{word}"' for word in words]


RETRIEVERS: dict[str, tuple[str, Callable[[list[str]], list[str]]]] = {
    "text": ("by_body", _words),  # stemmed BM25
    "names": ("by_name", _substrings),  # trigrams
    "phrase": ("by_body", _neighbours),  # words close together, or a lone word at the start
}


def search(index: Path, retriever: str, query: str) -> Iterator[Hit[str, str]]:
    """Yield one retriever's hits, best first, each with the first line of its docstring."""
    table, to_terms = RETRIEVERS[retriever]
    if not (terms := to_terms(re.findall(r"[^\W_]+", query))):
        return
    statement = f"SELECT name, rank, body FROM {table} WHERE {table} MATCH ? ORDER BY rank"
    with closing(sqlite3.connect(index)) as database:
        for name, rank, body in database.execute(statement, [" OR ".join(terms)]):
            yield Hit(name, -rank, body.partition("\n")[0])  # FTS5 negates BM25
