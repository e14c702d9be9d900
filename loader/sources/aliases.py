"""Tables of aliases: a drug register's trade names, a hospital's abbreviations, or rewrites."""

from collections.abc import Iterator

from linker.errors import InputError
from linker.tables.reading.roles import Table
from linker.terminology.umls import parse_group
from linker.text.stored.script import language
from linker.types import MAX_NAME_LENGTH
from loader.sources.records import Name, Record, Skip, too_long


def roles_of(table: Table) -> tuple[str, str] | None:
    """The roles of the alias and of its target. A vocabulary may have such columns of its own."""
    present = table.columns.keys()
    is_vocabulary = "cui" in present or ("name" in present and bool(present & {"id", "code"}))
    for roles in (("alias", "target"), ("text", "rewrite")):
        if present >= {*roles} and (table.named & {*roles[1:], "alias"} or not is_vocabulary):
            return roles
    return None


def read(table: Table, alias_role: str, target_role: str) -> Iterator[Record]:
    """Until staging resolves it, a name's `cui` is its target, and its `group` may be empty."""
    for number, cells, problem in table.rows(alias_role, target_role, "type"):
        where = f"{table.path}, row {number}"
        text, target = (" ".join(cells.get(role, "").split()) for role in (alias_role, target_role))
        if max(len(text), len(target)) > MAX_NAME_LENGTH:
            raise too_long(where)
        try:
            if problem or not text:
                raise InputError(problem or "the alias is empty; fill it in or remove the row")
            if any(map(str.isalnum, target)):
                group = parse_group(cells["type"]) if cells.get("type") else ""
                yield Name(target, group, text, language(text))
            else:
                yield Skip(where, "the alias has no target", unreadable=False)
        except InputError as error:
            yield Skip(where, str(error))
