"""Runs `evtap metrics`, and reads its page."""
import http.client
import re

from harness import EVTAP, free_port, run, wait_for

COUNT = "evtap_span_duration_seconds_count"


def get(port, path):
    """The body, or None if nothing answers with 200."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.read().decode() if response.status == 200 else None
    except ConnectionError:
        return None
    finally:
        connection.close()


class Exporter:
    def __init__(self, spawn, *arguments):
        self.port = free_port()
        self.process = spawn([EVTAP, "metrics", *arguments, "--listen", f":{self.port}"])
        wait_for(self.page)

    def page(self):
        return get(self.port, "/metrics")

    def samples(self, name):
        """Each sample's labels and value."""
        for labels, value in re.findall(rf"^{name}{{(.*)}} (\S+)$", self.page(), re.M):
            pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)
            yield {key: re.sub(r"\\(.)", r"\1", text) for key, text in pairs}, float(value)

    def by(self, label, name):
        return {labels[label]: value for labels, value in self.samples(name)}

    def counts(self):
        return self.by("span", COUNT)

    def check(self):
        checked = run(["promtool", "check", "metrics"], input=self.page())
        assert checked.stdout + checked.stderr == ""
