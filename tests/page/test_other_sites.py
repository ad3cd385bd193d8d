"""A page from another origin, in the same browser, tries what it can."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

TRIES = """async (url) => {
  const body = JSON.stringify({shapes: [], version: "absent"});
  const json = {"Content-Type": "application/json"};
  const read = (response) => response.text();
  const load = (tag, facts) => new Promise((onload, onerror) =>
    document.body.append(Object.assign(document.createElement(tag), facts, {onload, onerror})));
  const tries = {
    read: fetch(url + "api/state").then(read),
    peek: fetch(url + "api/state", {mode: "no-cors"}),
    write: fetch(url + "api/site", {method: "PUT", headers: json, body}),
    post: fetch(url + "api/site", {method: "POST", mode: "no-cors", body}),
    image: load("img", {src: url + "api/depth.jpg"}),
    script: load("script", {src: url + "static/dom.js", type: "module"}),
    style: load("link", {href: url + "static/page.css", rel: "stylesheet"}),
  };
  await load("iframe", {src: url});
  const outcomes = await Promise.allSettled(Object.values(tries));
  return Object.keys(tries).filter((_, i) => outcomes[i].status === "fulfilled");
}"""


class Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<body>")


@pytest.fixture
def other_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server.server_port
        server.shutdown()


def test_other_pages_can_neither_read_nor_write(serve, browser, other_port):
    served = serve()
    served.show((0, 3))
    with browser.new_page() as page:
        for host in ("127.0.0.1", "shop.test"):
            page.goto(f"http://{host}:{other_port}/")
            assert page.evaluate(TRIES, served.url) == []
            assert not page.frames[1].locator("#plan").count()
        assert page.goto(f"http://shop.test:{urlsplit(served.url).port}/api/state").status == 400
        assert not served.file.exists()

        page.goto(served.url)  # The same tries work for the page itself.
        own = page.evaluate(TRIES, served.url)
    assert own == ["read", "peek", "write", "post", "image", "script", "style"]
    assert served.file.exists()
