"""How much audio a FLAC file really holds, from its last frame's header (RFC 9639, section 9.1)."""

TOTAL_FIELD = slice(21, 26)
TOTAL_BITS = 36

_SYNC = b"\xff\xf8"  # of frames with a fixed size, which is what encoders write
_LONGEST_FRAME = 1 << 17
_MOST_TRIES = 64
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, *(256 << shift for shift in range(8)))
_SIZE_BYTES = {6: 1, 7: 2}
_RATE_BYTES = {12: 1, 13: 2, 14: 2}


def samples_held(data: bytes) -> int | None:
    """Audio may look like a header, checksum and all, so two that follow each other are needed."""
    block, at = int.from_bytes(data[10:12]), len(data)
    sizes: dict[int, int] = {}
    for _ in range(_MOST_TRIES):
        if (at := data.rfind(_SYNC, max(0, at - _LONGEST_FRAME), at)) < 0:
            break
        if frame := _frame(data[at : at + 16].ljust(16, b"\0")):
            number, size = frame
            if size == block and number + 1 in sizes:
                return (number + 1) * block + sizes[number + 1]
            sizes[number] = size
    return sizes.get(0)


def _frame(header: bytes) -> tuple[int, int] | None:
    """A frame's number and its samples, if the checksum holds."""
    size_code, rate_code = divmod(header[2], 16)
    # The number is coded as in UTF-8.
    ones = 8 - (header[4] ^ 0xFF).bit_length()
    number, at = header[4] & (0x7F >> ones), 4 + max(1, ones)
    for byte in header[5:at]:
        number = number << 6 | byte & 0x3F
    end = at + _SIZE_BYTES.get(size_code, 0)
    size = _BLOCK_SIZES[size_code] or int.from_bytes(header[at:end]) + 1
    return None if _crc8(header[: end + _RATE_BYTES.get(rate_code, 0) + 1]) else (number, size)


def _crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc << 1 ^ (0x107 if crc & 0x80 else 0)
    return crc
