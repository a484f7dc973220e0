"""What a client that holds no connection open reads, as the dashboard does."""

import json

from harness import manifest
from workers import evaluate, external, name_of


def test_a_watch_that_does_not_wait_ends_with_the_version_to_go_on_from(service):
    def changes(version):
        reply = service.request(
            "GET", "trials", watch="true", wait="false", allowWatchBookmarks="true", resourceVersion=version
        )
        *events, bookmark = map(json.loads, reply.text.splitlines())
        assert bookmark["type"] == "BOOKMARK"
        return [name_of(event["object"]) for event in events], bookmark["object"]["metadata"]["resourceVersion"]

    service.create(external())
    version = service.get("trials")["metadata"]["resourceVersion"]
    for count in (2, 0, 1):
        told = evaluate(service, count)
        names, version = changes(version)
        assert names == list(map(name_of, told))


def test_a_log_is_read_between_two_positions(service):
    service.run(manifest(script="seq 100000; echo loss=1", maxTrialCount=1))
    path = f"trials/{name_of(service.trials()[0])}/log"
    log = service.get(path)
    for start, end in [(0, 0), (0, 5), (7, 400_000), (len(log) - 3, 2**62), (2**62, 2**62), (9, 3)]:
        assert service.get(path, fromByte=start, toByte=end) == log[start:end]
    assert service.get(path, toByte=6, tailLines=2) == "2\n3\n"
    assert service.request("GET", path, fromByte=1, follow="true").status == 400


def test_symbolic_links_are_listed_apart_from_files(service):
    script = "cd $TRIMPOT_TRIAL_DIR; mkdir out; touch out/7.ckpt; ln -s 7.ckpt out/last; ln -s gone x; echo loss=1"
    service.run(manifest(script=script, maxTrialCount=1))
    listing = service.get(f"trials/{name_of(service.trials()[0])}/files")
    assert [file["path"] for file in listing["files"]] == ["out/7.ckpt"]
    assert listing["links"] == [{"path": "out/last", "target": "7.ckpt"}, {"path": "x", "target": "gone"}]
