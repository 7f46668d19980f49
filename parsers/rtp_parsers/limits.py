"""Bounds on input, far above real use, so that a damaged file is refused before it fills the memory."""

MIB = 2**20

MAX_LINE_BYTES = 256 * MIB
MAX_BLOCK_BYTES = 64 * MIB
MAX_DOCUMENT_BYTES = 512 * MIB
MAX_NESTING = 4
MAX_DOCUMENT_DEPTH = 200
MAX_ARCHIVE_MEMBERS = 200_000
MAX_INNER_ARCHIVE_BYTES = 4096 * MIB
MAX_LITERAL_CHARACTERS = 8 * MIB
