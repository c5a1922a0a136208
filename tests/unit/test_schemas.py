from pathlib import Path

from scripts.schemas import schema_files

SCHEMAS = Path(__file__).parents[2] / "schemas"


def test_the_schemas_are_those_of_the_contract():
    stored = {file.name: file.read_bytes() for file in SCHEMAS.iterdir()}
    generated = schema_files()
    drifted = {name for name in stored | generated if stored.get(name) != generated.get(name)}
    assert not drifted, "run `make schemas`"
