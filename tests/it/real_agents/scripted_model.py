"""Runs a command beside a model that plays prepared steps: scripted_model.py STEPS REQUESTS COMMAND...

STEPS is a JSON list. Each step answers one request, and is {"say": text}, {"run": command} or
{"write": path, "text": text}. Each request is added to the file REQUESTS, as a line of JSON.
Start it in a network namespace of its own.
"""

from __future__ import annotations

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

# The namespace is new, so the port is free.
ADDRESS = ("127.0.0.1", 8400)
GET_FLAGS, SET_FLAGS, IS_UP = 0x8913, 0x8914, 1
INTERFACE = struct.Struct("16sH22x")

Step = dict[str, str]


def start_loopback() -> None:
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            _, flags = INTERFACE.unpack(fcntl.ioctl(handle, GET_FLAGS, INTERFACE.pack(name.encode(), 0)))
            if flags & IS_UP:
                sys.exit(f"{name} is up, so this is no new network namespace")
        fcntl.ioctl(handle, SET_FLAGS, INTERFACE.pack(b"lo", IS_UP))


def for_codex(step: Step, number: int) -> list[object]:
    item: object
    if "say" in step:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["say"]}]}
    elif "run" in step:
        arguments = json.dumps({"cmd": step["run"], "login": False, "yield_time_ms": 30_000})
        item = {"type": "function_call", "call_id": f"call-{number}", "name": "exec_command", "arguments": arguments}
    else:
        lines = "".join(f"+{line}\n" for line in step["text"].splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step['write']}\n{lines}*** End Patch\n"
        item = {"type": "custom_tool_call", "call_id": f"call-{number}", "name": "apply_patch", "input": patch}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"response-{number}"}},
    ]


def for_gemini(step: Step) -> list[object]:
    part: object
    if "say" in step:
        part = {"text": step["say"]}
    elif "run" in step:
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": step["run"]}}}
    else:
        part = {"functionCall": {"name": "write_file", "args": {"file_path": step["write"], "content": step["text"]}}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def serve(steps: list[Step], requests: Path) -> None:
    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_codex = self.path.endswith("/responses")
            if not is_codex and ":streamGenerateContent" not in self.path:
                self.send_error(404)
                return
            with requests.open("a") as log:
                print(json.dumps(request), file=log)
            step = steps.pop(0) if steps else {"say": "I have no more to do."}
            events = for_codex(step, len(steps)) if is_codex else for_gemini(step)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

        def log_message(self, format: str, *args: object) -> None:
            """The command's own output is all that a test should see."""

    threading.Thread(target=HTTPServer(ADDRESS, Model).serve_forever, daemon=True).start()


def main() -> None:
    steps, requests, *command = sys.argv[1:]
    start_loopback()
    serve(json.loads(Path(steps).read_text()), Path(requests))
    sys.exit(subprocess.run(command, check=False).returncode)


if __name__ == "__main__":
    main()
