"""The lines of HTCondor's and Pegasus's text files, and what was amiss in them."""

import codecs
from collections.abc import Iterator

from ...errors import ParseError
from ...files import LogFile
from ...limits import MAX_LINE_BYTES, MIB


class Lines:
    """A file's lines without their ends. An unended last line may be cut, so it is kept apart in `rest`."""

    def __init__(self, file: LogFile) -> None:
        self.file = file
        self.rest = ""
        self.bad_records = 0

    def __iter__(self) -> Iterator[str]:
        with self.file.open() as stream:
            chunk = stream.read(MIB)
            is_wide = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            decoder = codecs.getincrementaldecoder("utf-16" if is_wide else "utf-8-sig")("replace")
            pending: list[str] = []
            while chunk:
                *ended, unended = decoder.decode(chunk).replace("\r", "").split("\n")
                if ended:
                    ended[0] = "".join(pending) + ended[0]
                    pending.clear()
                    yield from ended
                pending.append(unended)
                if len(pending) * MIB > MAX_LINE_BYTES:
                    raise ParseError(f"a line is longer than the limit of {MAX_LINE_BYTES // MIB} MiB")
                chunk = stream.read(MIB)
            self.rest = "".join(pending)

    def with_rest(self) -> Iterator[str]:
        """For files that people write, and for records that have an end mark of their own."""
        yield from self
        yield self.rest
