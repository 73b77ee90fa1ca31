"""An expense approval: a member uploads a receipt, and an admin other than them decides before a deadline.

    export WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)
    antiphon register expenses http://127.0.0.1:8788 expenses.json
    python3 expenses.py

Nobody can approve their own claim, so add a second admin with `/invite`.
To use it on Discord, type `/config discord` in the app and choose `expenses` as the bot's agent.
Antiphon keeps the open claims, so this process can be stopped and started while they wait.
"""

import base64
import hmac
import json
import mimetypes
import os
import time
import urllib.request
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KEY = base64.b64decode(os.environ["WEBHOOK_SECRET"].removeprefix("whsec_"))
PORT = int(os.environ.get("PORT", "8788"))
RECEIPTS = Path(os.environ.get("RECEIPTS", "receipts"))
DEADLINE_SECONDS = int(os.environ.get("DEADLINE_SECONDS", 3 * 24 * 3600))


def handle(request: Json) -> list[Json] | None:
    """The effects for a wake, or None to leave it to Antiphon, which then offers the command."""
    match request["type"], request["data"]:
        case "command", {"name": "expense", "values": values}:
            return claim(request, values)
        case "answer", {"value": decision, "by": approver, "context": {"claim": summary}}:
            return [reply(f"{approver['name']} {decision} {summary}.")]
        case "expired", {"context": {"claim": summary}}:
            return [reply(f"Nobody decided on {summary} in time. Please claim it again.")]
    return None


def claim(request: Json, values: Json) -> list[Json]:
    summary = f"€{values['amount']:.2f} for {values['purpose']}"
    receipt = save_receipt(request["callback"], values["receipt"])
    text = f"{request['principal']['name']} claims {summary}. The receipt is filed as {receipt.name}."
    options = [{"value": "approved", "label": "Approve"}, {"value": "rejected", "label": "Reject"}]
    return [
        {"type": "title", "text": "Expenses"},
        {
            "type": "ask",
            "segments": [plain(text)],
            "files": [values["receipt"]["id"]],
            "widget": {"kind": "choice", "options": options},
            "ofRole": "admin",
            "excludingRequester": True,
            "expiresInSeconds": DEADLINE_SECONDS,
            "context": {"claim": summary},
        },
    ]


def save_receipt(callback: Json, upload: Json) -> Path:
    """Names the file after the upload's id, so a retried request writes the same file again."""
    path = RECEIPTS / (upload["id"] + (mimetypes.guess_extension(upload["mimeType"]) or ""))
    headers = {"Authorization": f"Bearer {callback['token']}"}
    download = urllib.request.Request(f"{callback['url']}/files/{upload['id']}", headers=headers)
    RECEIPTS.mkdir(parents=True, exist_ok=True)
    with urllib.request.urlopen(download, timeout=20) as response:
        path.write_bytes(response.read())
    return path


def plain(text: str) -> Json:
    """People's words are in it, so it must not be read as Markdown."""
    return {"kind": "text", "text": text, "plain": True}


def reply(text: str) -> Json:
    return {"type": "reply", "segments": [plain(text)]}


def is_signed(headers: Message, body: bytes) -> bool:
    """Checks a Standard Webhooks signature that is at most five minutes old."""
    sent = headers.get("webhook-timestamp", "")
    content = f"{headers.get('webhook-id')}.{sent}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(KEY, content, "sha256"))
    signatures = headers.get("webhook-signature", "").encode().split()
    return any(hmac.compare_digest(expected, given) for given in signatures) and abs(time.time() - int(sent)) < 300


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not is_signed(self.headers, body):
            self.send_error(401)
            return
        effects = handle(json.loads(body))
        answer = b"" if effects is None else json.dumps({"effects": effects}).encode()
        self.send_response(200 if answer else 204)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    print(f"Listening at http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
