"""The conversations of a history, whichever its source, one at a time."""

from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path

from turnstream.contract.errors import InvalidInput
from turnstream.history import files, message_files
from turnstream.history.conversation import Conversation, Host, Source


def conversations(
    source: Source,
    path: Path | None,
    on_problem: Callable[[str], None],
    *,
    progress: Callable[[float], None] | None = None,
    first: Container[Path] = (),
) -> Iterator[Conversation]:
    """`on_problem` is told what could not be read, and `progress` the share that has been.

    Turns that a fork shares with its parent are given once: in the transcript that is among
    `first`, or else in the older.
    """
    if source != "messages":
        paths = files.find_transcripts(source, path)
        paths.sort(key=lambda each: (each not in first, files.started(each), each.stat().st_mtime))
    elif path is None:
        raise InvalidInput("name the file of conversations, each as {id, messages}")
    elif str(path) == "-" or (path := path.expanduser()).exists():
        paths = sorted(path.glob("*.json*")) if path.is_dir() else [path]
    else:
        raise InvalidInput(f"{path} does not exist; check the path")
    total, done = sum(each.stat().st_size for each in paths if each.is_file()), 0

    def on_read(size: int) -> None:
        nonlocal done
        done += size
        if progress and total:
            progress(min(1.0, done / total))

    if source != "messages":
        return _from_transcripts(source, paths, on_problem, on_read)
    return (each for file in paths for each in message_files.read_file(file, on_problem, on_read))


def find_conversation(session_id: str, host: str | None, path: Path | None) -> Conversation | None:
    """In `path`, or else where the hosts keep their transcripts."""

    def candidates() -> Iterator[Conversation]:
        for each in (each for each in files.READERS if host in (each, None)):
            with suppress(InvalidInput):
                paths = files.find_transcripts(each, path)
                named = [file for file in paths if files.name_of(file).endswith(session_id)]
                for file in named or (paths if path else ()):
                    yield from files.read_transcript(each, file, _ignore)
        if path:
            yield from conversations("messages", path, _ignore)

    return next((each for each in candidates() if each.id == session_id and each.turns), None)


def _ignore(problem: str) -> None:
    pass


def _from_transcripts(
    host: Host, paths: list[Path], on_problem: Callable[[str], None], on_read: Callable[[int], None]
) -> Iterator[Conversation]:
    seen: set[int] = set()
    for path in paths:
        for conversation in files.read_transcript(host, path, on_problem):
            keys = [
                hash((turn.origin or (conversation.id, turn.id), turn.user))
                for turn in conversation.turns
            ]
            pairs = zip(conversation.turns, keys, strict=True)
            conversation.turns = [turn for turn, key in pairs if key not in seen]
            seen.update(keys)
            if conversation.turns:
                yield conversation
        on_read(path.stat().st_size if path.exists() else 0)
