"""Holds a request to botocore's service model, and to the limits that only MTurk's documentation states.

boto3 itself sends a value that breaks a pattern or a maximum, so nothing on the client's side would notice.
"""

import re
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree

from studyapp.environment import is_loopback
from studyapp.marketplace.exchange import Breach

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
QUESTION = f"{{{SCHEMAS}/2006-07-14/ExternalQuestion.xsd}}"
TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "list": (list,),
    "string": (str,),
    "integer": (int,),
    "long": (int,),
    "boolean": (bool,),
    "timestamp": (int, float),
}
DOCUMENTED = {
    "Title": (1, 128),
    "Description": (1, 2000),
    "Keywords": (0, 1000),
    "RequesterAnnotation": (0, 255),
    "LifetimeInSeconds": (30, 31_536_000),
    "AssignmentDurationInSeconds": (30, 31_536_000),
    "AutoApprovalDelayInSeconds": (0, 2_592_000),
    "MaxAssignments": (1, 10**9),
    "NumberOfAdditionalAssignments": (1, 10**9),
    "QualificationRequirements": (0, 10),
    "IntegerValues": (0, 15),
    "LocaleValues": (0, 30),
    "Reason": (1, 4096),
}


@cache
def service_model() -> Any:
    from botocore.session import Session

    return Session().get_service_model("mturk")


def check(value: Any, shape: Any, name: str) -> None:
    if type(value) not in TYPES[shape.type_name]:
        raise invalid(f"{name} must be of type {shape.type_name}.")
    if shape.type_name == "structure":
        _check_members(value, shape, name)
        return
    _check_size(value, name, *DOCUMENTED.get(name, (shape.metadata.get("min"), shape.metadata.get("max"))))
    if shape.type_name == "list":
        for member in value:
            check(member, shape.member, f"An entry of {name}")
    if (pattern := shape.metadata.get("pattern")) and not re.fullmatch(pattern, value):
        raise invalid(f"{name} is {value!r}, which does not match {pattern}.")
    if (allowed := shape.metadata.get("enum")) and value not in allowed:
        raise invalid(f"{name} is {value!r}, which is not one of {', '.join(allowed)}.")


def _check_members(value: dict[str, Any], shape: Any, name: str) -> None:
    if absent := set(shape.required_members) - set(value):
        raise invalid(f"{name} lacks {', '.join(sorted(absent))}.")
    for key, member in value.items():
        if key not in shape.members:
            raise invalid(f"{name} has no member {key}.")
        check(member, shape.members[key], key)


def _check_size(value: Any, name: str, least: int | None, most: int | None) -> None:
    size = len(value) if isinstance(value, str | list) else value
    if (least is not None and size < least) or (most is not None and size > most):
        raise invalid(f"{name} has size {size}, outside {least} to {most}.")


def check_requirement(requirement: dict[str, Any]) -> None:
    comparator, locales = requirement["Comparator"], requirement.get("LocaleValues", [])
    values = len(requirement.get("IntegerValues", [])) + len(locales)
    fits = {"Exists": values == 0, "DoesNotExist": values == 0, "In": values > 0, "NotIn": values > 0}
    if not fits.get(comparator, values == 1) or (locales and comparator.startswith(("Less", "Greater"))):
        raise invalid(f"The comparator {comparator} cannot take these {values} values.")
    if "ActionsGuarded" in requirement and "RequiredToPreview" in requirement:
        raise invalid("ActionsGuarded cannot be used with RequiredToPreview.")


def external_url(question: str) -> str:
    if len(question.encode()) > 65_535:
        raise invalid("Question is longer than 65,535 bytes.")
    try:
        root = ElementTree.fromstring(question)
    except ElementTree.ParseError as error:
        raise Breach(f"There was an error parsing the XML question: {error}.", "XMLParseError") from None
    wanted = [QUESTION + name for name in ("ExternalQuestion", "ExternalURL", "FrameHeight")]
    if [each.tag for each in (root, *root)] != wanted:
        raise Breach("Question must be an ExternalQuestion with ExternalURL and FrameHeight.", "XMLParseError")
    url, height = ((child.text or "").strip() for child in root)
    if not height.isdigit() or not _is_secure(url):
        raise invalid("ExternalURL must use HTTPS, and FrameHeight must be a whole number.")
    return url


def _is_secure(url: str) -> bool:
    """MTurk wanted HTTPS. A rehearsal has no certificate, so plain HTTP passes on loopback."""
    try:
        parts = urlsplit(url)
        return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
    except ValueError:
        return False


def invalid(message: str) -> Breach:
    return Breach(message, "ParameterValidationError")
