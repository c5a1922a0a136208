"""Which counter tables to empty when a catalogue or an agent is removed."""

from turnstream.contract.catalog import Funnel
from turnstream.corrections.shelf import Shelf
from turnstream.log.counters import Counters
from turnstream.skills.state import counters as tables


async def forget_learned(counters: Counters, catalog: str, *, sessionless_only: bool) -> None:
    # Imported here, since it brings in the ONNX runtime, which a client has no other use for.
    from turnstream.models.encoder import ENCODER_REVISION

    marks = tables.learned_marks_table(catalog, ENCODER_REVISION)
    keys = await counters.read(marks)
    learned = [tables.learned_table(catalog, ENCODER_REVISION, key.decode()) for key in keys]
    learned += Shelf(catalog).tables
    if not sessionless_only:
        learned += [tables.funnel_table(catalog, stage) for stage in Funnel.__struct_fields__]
        learned += [tables.totals_table(catalog), tables.saved_table(catalog)]
        learned += [tables.confusions_table(catalog)]
    # The marks go last: they tell replicas to read again, and name the tables for a second try.
    for some in learned, [marks, Shelf(catalog).index]:
        await counters.forget(some, loose_only=sessionless_only)


async def agent_tables(counters: Counters, agent_id: str) -> list[str]:
    """The tables of what an agent used, in every catalogue."""
    totals = tables.totals_table("")
    catalogs = [table.removeprefix(totals) for table in await counters.tables(totals)]
    ids = {tables.agent_table(catalog, agent_id, 0).rpartition(":")[2] for catalog in catalogs}
    return [t for t in await counters.tables(tables.AGENT_TABLES) if t.rpartition(":")[2] in ids]
