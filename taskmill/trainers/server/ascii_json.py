"""The form of the server's JSON replies."""

import json
from typing import Any

from fastapi.responses import JSONResponse


class AsciiJson(JSONResponse):
    """A JSON response with all but ASCII escaped, since an agent's text need not be valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()
