"""Results as NLSML (RFC 6787, section 6.3), with structured values as SISR 1.0 turns them into XML."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from pydantic import JsonValue

from clearline.mrcp.framing import malformed

NLSML = "application/nlsml+xml"

_NAMESPACE = "urn:ietf:params:xml:ns:mrcpv2"
_XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Interpretation(NamedTuple):
    grammar: str  # its URI
    value: JsonValue
    text: str
    confidence: float
    mode: str


def write_matches(interpretations: Sequence[Interpretation]) -> bytes:
    """Best first."""
    root = Element("result", xmlns=_NAMESPACE, grammar=interpretations[0].grammar)
    for one in interpretations:
        confidence = f"{one.confidence:.3f}"
        element = SubElement(root, "interpretation", grammar=one.grammar, confidence=confidence)
        _fill(SubElement(element, "instance"), one.value)
        SubElement(element, "input", mode=one.mode, confidence=confidence).text = one.text
    return _document(root)


def write_failure(kind: str, mode: str) -> bytes:
    """`nomatch` or `noinput`. It holds no guess, and says 0 because a missing confidence reads as 1."""
    root = Element("result", xmlns=_NAMESPACE)
    element = SubElement(root, "interpretation", confidence="0")
    SubElement(element, "instance")
    SubElement(SubElement(element, "input", mode=mode), kind)
    return _document(root)


def read_interpretations(body: bytes) -> list[Interpretation]:
    """Any engine's, with or without the namespace. XML has no types, so numbers come back as text."""
    try:
        root = fromstring(body)
        found = []
        for element in root.iterfind("{*}interpretation"):
            instance, said = element.find("{*}instance"), element.find("{*}input")
            text = "" if said is None else " ".join(" ".join(said.itertext()).split())
            mode = "speech" if said is None else said.get("mode", "speech")
            confidence = float(element.get("confidence", 1))
            grammar = element.get("grammar") or root.get("grammar", "")
            value = text if instance is None else _value(instance)
            found.append(
                Interpretation(grammar, value, text, confidence / (100 if confidence > 1 else 1), mode)
            )
        return found
    except ParseError, ValueError, LookupError, RecursionError:
        raise malformed("the result is not NLSML") from None


def _document(root: Element) -> bytes:
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _fill(element: Element, value: JsonValue) -> None:
    if isinstance(value, dict):
        for name, part in value.items():
            is_name = _XML_NAME.fullmatch(name)
            _fill(SubElement(element, name) if is_name else SubElement(element, "item", name=name), part)
    elif isinstance(value, list):
        element.set("length", str(len(value)))
        for index, part in enumerate(value):
            _fill(SubElement(element, "item", index=str(index)), part)
    else:
        element.text = value if isinstance(value, str) else json.dumps(value)


def _value(element: Element) -> JsonValue:
    if "length" in element.attrib:
        return [_value(child) for child in element]
    if len(element):
        return {child.get("name", child.tag.rpartition("}")[2]): _value(child) for child in element}
    return (element.text or "").strip()
