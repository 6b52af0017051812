"""Finding a column or a category by a name that a person typed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from unicodedata import normalize

from shallownet.errors import InputError, did_you_mean
from shallownet.tables.units import require_unit, split_unit

_ALLELES = re.compile(r"(?:([a-z])\1[ /]?)+")  # AA, Aa, AaBb
_SHORT_WORDS = ("no", "ok", "on")


def _spaced(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("_", " ").split())


@lru_cache(maxsize=2**14)
def folded(text: str) -> str:
    """The text without differences of letter case, spacing or Unicode composition."""
    return _spaced(text).casefold()


def words_of(name: str) -> str:
    """The name in lower case, with "PassengerId" and "part-no." split into words."""
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])|[-.:]", " ", name))


def stem_of(name: str) -> str:
    """What `Mass (kg)` and `mass` have in common."""
    return folded(split_unit(name)[0])


def matching(name: str, names: Iterable[str]) -> list[str]:
    """The names equal to `name`, or failing that, those that differ only in case and spacing."""
    names = list(names)
    if name in names:
        return [name] * names.count(name)
    wanted = folded(name)
    return [other for other in names if folded(other) == wanted]


def columns_named(name: str, columns: Iterable[str]) -> list[str]:
    """As `matching`, or failing that, the columns that differ only in the unit in their name."""
    columns = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    stem = stem_of(name)
    return matching(name, columns) or [other for other in columns if stem_of(other) == stem]


def find_column(name: str, columns: Iterable[str]) -> str:
    columns = columns if isinstance(columns, Collection) else list(columns)
    found = columns_named(name, columns)
    if not found:
        raise InputError(f"There is no column {name!r}. {did_you_mean(name, columns)}")
    if len(found) > 1:
        raise InputError(f"{name!r} could be any of the columns {found}. Rename one of them.")
    require_unit(found[0], split_unit(found[0])[1], split_unit(name)[1])
    return found[0]


def is_pattern(text: str) -> bool:
    """Whether the text may stand for several columns, unless one has that very name."""
    return bool(set(text) & set("*?:"))


def fits_pattern(pattern: str, name: str, flags: int = re.IGNORECASE) -> bool:
    """With * for any text and ? for one character. A unit in the name may be left out."""
    pieces = [re.escape(piece).replace(r"\?", ".") for piece in pattern.strip().split("*")]
    # Each piece is taken at its first place, so that no pattern can take long.
    middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
    expression = pieces[0] if len(pieces) == 1 else f"{pieces[0]}{middle}.*{pieces[-1]}"
    spellings = name.strip(), split_unit(name)[0]
    return any(re.fullmatch(expression, text, flags | re.DOTALL) for text in spellings)


def find_columns(text: str, columns: Iterable[str]) -> list[str]:
    """The column of this name, or else those of a range such as T0:T9 or a pattern such as T*.

    A pattern heeds letter case if it then finds any.
    """
    columns = list(columns)
    if not is_pattern(text) or columns_named(text, columns):
        return [find_column(text, columns)]
    for colon in (match.start() for match in re.finditer(":", text)):
        ends = text[:colon].strip(), text[colon + 1 :].strip()
        if all(columns_named(end, columns) for end in ends):
            first, last = sorted(columns.index(find_column(end, columns)) for end in ends)
            return columns[first : last + 1]
    for flags in re.NOFLAG, re.IGNORECASE:
        if found := [name for name in columns if fits_pattern(text, name, flags)]:
            return found
    if not set(text) & set("*?"):
        for end in text.split(":", 1):
            find_column(end.strip(), columns)  # which names the end that is missing
    raise InputError(f"No column matches {text!r}. {did_you_mean(text.strip('*?'), columns)}")


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each spelling in a column, with its number of rows: the category that it stands for.

    Spellings that differ in spacing or letter case are one category, named by the commonest. But
    case has a meaning in genotypes (AA, Aa, aa), and where the only spellings that vary are of one
    short symbol and are all common (Co and CO).
    """
    keys = {text: folded(text) for text in counts}
    shared = {key for key, count in Counter(keys.values()).items() if count > 1}
    variants: dict[str, Counter[str]] = {key: Counter() for key in shared}
    for text in (text for text in counts if keys[text] in shared):
        variants[keys[text]][_spaced(text)] += counts[text]
    varying = {key: rows.values() for key, rows in variants.items() if len(rows) > 1}
    cased = {key for key in varying if _ALLELES.fullmatch(key)}
    if len(varying) == 1:
        [(key, rows)] = varying.items()
        if len(key) <= 2 and key not in _SHORT_WORDS and 3 * min(rows) >= max(9, *rows):
            cased.add(key)
    usual: dict[str, str] = {}
    return {
        text: usual.setdefault(_spaced(text) if keys[text] in cased else keys[text], text)
        for text in sorted(counts, key=lambda text: -counts[text])
    }


def categories_named(text: str, categories: Iterable[str]) -> list[str]:
    """The known categories that a new cell may stand for."""
    found = matching(text, categories)
    exact = [each for each in found if _spaced(each) == _spaced(text)]
    return exact or [c for c in found if len(set(usual_spellings({c: 1, text: 1}).values())) == 1]
