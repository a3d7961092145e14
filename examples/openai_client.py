"""OpenAI's own SDK, pointed at Clearline. It needs `pip install openai`.

python examples/openai_client.py http://127.0.0.1:8000 FILE
"""

import os
import sys
from pathlib import Path

from openai import OpenAI

url, file = sys.argv[1:]
client = OpenAI(base_url=f"{url}/v1", api_key=os.environ.get("CLEARLINE_API_KEY", "unused"))
print(client.audio.transcriptions.create(model="whisper-1", file=Path(file)).text)
