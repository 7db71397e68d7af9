"""Reading XML that came from somebody else: no entities, no external references, a bounded size."""

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import errors

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from ..core.errors import InputError

MAX_XML_BYTES = 16 * 2**20


def read_xml(path: Path, what: str) -> Element:
    """The file's root. Several top-level elements, as in GRASPA's 2019 files, are given one."""
    if not path.is_file():
        raise InputError(f"Missing {what}: expected at {path}.")
    if path.stat().st_size > MAX_XML_BYTES:
        raise InputError(f"{path} is too large for {what}: the limit is {MAX_XML_BYTES // 2**20} MB.")
    try:
        return _parse(path.read_bytes())
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not accepted.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error


def numbers(texts: Iterable[str | None], count: int, where: str) -> np.ndarray:
    """Exactly `count` finite numbers, or an error that begins with `where`."""
    found = list(texts)
    try:
        values = np.array(found, dtype=float)
    except ValueError:
        values = np.array([np.nan])
    if len(values) != count or not np.isfinite(values).all():
        raise InputError(f"{where}: expected {count} finite number{'s' * (count > 1)}, found {found[:16]}.")
    return values


def _parse(content: bytes) -> Element:
    try:
        return fromstring(content)
    except ParseError as error:
        if error.code != errors.codes[errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT]:
            raise
    return fromstring(re.sub(rb"^(?:\xef\xbb\xbf)?(?:<\?xml.*?\?>)?", rb"\g<0><file>", content, count=1) + b"</file>")
