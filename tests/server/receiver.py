"""An operator's web application, as far as the webhook sees it."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.server.support import wait_for


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, and then with 200."""

    def __init__(self, *statuses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/finals"
        self.statuses, self.posts = list(statuses), []
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def about(self, call, count=1):
        def messages():
            return [message for _, body in self.posts if (message := json.loads(body))["callSid"] == call]

        wait_for(lambda: len(messages()) >= count)
        return messages()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
