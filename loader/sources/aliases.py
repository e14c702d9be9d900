"""Tables of aliases: a drug register's trade names, a hospital's abbreviations, or rewrites."""

from collections.abc import Iterator

from linker.errors import InputError
from linker.formats.tables.roles import Table
from linker.terminology.umls import parse_group
from linker.text.script import language
from linker.types import MAX_NAME_LENGTH
from loader.sources.records import Name, Record, Skip, too_long


def roles_of(table: Table) -> tuple[str, str] | None:
    """The roles of the alias and of its target. A vocabulary may have such columns of its own."""
    has = table.columns.keys()
    is_vocabulary = "cui" in has or ("name" in has and bool(has & {"id", "code"}))
    for roles in (("alias", "target"), ("text", "rewrite")):
        if has >= {*roles} and (table.named & {*roles[1:], "alias"} or not is_vocabulary):
            return roles
    return None


def read(table: Table, alias: str, target: str) -> Iterator[Record]:
    """Until staging resolves it, a name's `cui` is its target, and its `group` may be empty."""
    for number, cells, problem in table.rows(alias, target, "type"):
        where = f"{table.path}, row {number}"
        text, wanted = (" ".join(cells.get(role, "").split()) for role in (alias, target))
        if max(len(text), len(wanted)) > MAX_NAME_LENGTH:
            raise too_long(where)
        try:
            if problem or not text:
                raise InputError(problem or "the alias is empty; fill it in or remove the row")
            if any(map(str.isalnum, wanted)):
                yield Name(
                    wanted, parse_group(t) if (t := cells.get("type")) else "", text, language(text)
                )
            else:
                yield Skip(where, "the alias has no target", unreadable=False)
        except InputError as error:
            yield Skip(where, str(error))
