"""Upload files to a server.  python examples/upload.py http://127.0.0.1:8000 FILE..."""

import sys

from clearline.results import Failure
from clearline_client import Client

url, *files = sys.argv[1:]
for result in Client(url).recognize(files, grammar="digits"):
    if isinstance(result, Failure):
        print(result.file, "failed:", result.error.message)
    else:
        print(result.file, [final.value or final.status for final in result.finals])
