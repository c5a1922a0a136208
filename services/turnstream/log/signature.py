"""Telling whether two processes would fold the same records alike."""

from dataclasses import fields
from zlib import crc32

from turnstream.contract.codec import encode
from turnstream.log.service import Spec
from turnstream.settings import Settings
from turnstream.settings.trouble import TroubleSettings


def fold_signature(spec: Spec, settings: Settings) -> str:
    weights = [getattr(settings, field.name) for field in fields(TroubleSettings)]
    return f"{spec.session.signature}:{crc32(encode(weights)):08x}"
