"""What a column's name suggests. Its values must agree before that counts."""

import re
from functools import lru_cache

# Each is matched against the whole of a name's words, joined by spaces.
_ROW_NUMBER = re.compile(r"unnamed \d+|x|1|id|index|row|row ?(id|names?)|no|index level 0|")
_SCALE = re.compile(r"(.* )?(id|index|t|time(stamp)?|date|year|month|week|day|hour|step|epoch)")
_IDENTIFIER = re.compile(
    r"(.* )?(id|ids|identifier|code|zip|fips|nr)|(user|item|movie|station|stations?|site|patient|subject)(id)?"
    r"|stn|(customer|participant|device|sensor|meter|product)(id)?|(station|site|patient|subject) (no|number)|id .*"
)
_INDEX = re.compile(r"[ijkl]|rows?|col(umn)?s?|(i|axis|dim|mode|idx|index) ?\d+|.* (idx|index)")
_FLAG = re.compile(r"(.* )?(flags?|qc|qa|qf|qn|qual|qualifiers?|cd|attributes|zone|tz)( ?\d+| .*)?")
_QUALITY = re.compile(r"(.* )?(quality|status|qualitaets\w*)( .*)?")
_REMARK = re.compile(r"(.* )?(remarks?|comments?|notes?|bemerkung(en)?|description)( ?\d+| .*)?")
_TIME = re.compile(r".*(time|date|datum|epoch|zeit|fecha|period).*|(.* )?(ts|day|weekday|dow|yyyy\w*)|.* at")
_PARTS = {
    "year": "year|yr|yyyy|yy|jahr|année|annee|año|ano|anno",
    "quarter": "quarter|qtr|quartal",
    "month": "month|mon|mo|mm|mnth|monat|mois|mes",
    "week": "week|wk|woche|iso ?week",
    "doy": "doy|do y|day of (the )?year|dayofyear|j ?day|julian( day)?|yday",
    "day": "day|dd|dy|da|tag|jour|dia|día|day of month",
    "hour": "hour|hr|hh|stunde|heure|hora|hhmm|hour ?min(ute)?|hour (ending|beginning|of day)|he",
    "minute": "minute|min|mn|mi",
    "second": "second|sec|ss",
    "period": "(.* )?(period|slot|interval)",
}


@lru_cache(maxsize=64)
def words(name: str) -> str:
    """userId, user_id and `User ID (local)` are all `user id`."""
    name = re.sub(r"[(\[].*", "", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_row_number(name: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(words(name)))


def is_scale(name: str) -> bool:
    return bool(_SCALE.fullmatch(words(name)))


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(words(name)))


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(words(name)))


def is_flag(name: str) -> bool:
    return bool(_FLAG.fullmatch(words(name)))


def is_quality(name: str) -> bool:
    """In a series that is a flag. In records it may be what was measured."""
    return bool(_QUALITY.fullmatch(words(name)))


def is_remark(name: str) -> bool:
    return bool(_REMARK.fullmatch(words(name)))


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(words(name)))


def time_part(name: str) -> str | None:
    return next((part for part, names in _PARTS.items() if re.fullmatch(names, words(name))), None)


def stem(name: str) -> str:
    """What well_7 and well_12 have in common."""
    return re.sub(r"\d+|\b\w$", "0", words(name))


def unit(name: str) -> str:
    """What it has in brackets."""
    return "".join(re.findall(r"[(\[][^)\]]*", name[:200]))
