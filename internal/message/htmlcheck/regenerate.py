"""Writes caniemail.json.gz from the npm package caniemail. Run it with `go generate`; it needs npm."""

import gzip
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

PACKAGE = "caniemail@1.0.5"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            data = archive.extractfile("package/data/caniemail.json")
            assert data, "the package's caniemail.json is no file"
            source = json.load(data)

    names = source["nicenames"]
    clients = sorted({(family, platform) for f in source["data"] for family in f["stats"] for platform in f["stats"][family]})
    compact = {
        "date": source["last_update_date"][:10],
        "clients": [
            {"family": f, "platform": p, "familyName": names["family"][f], "platformName": names["platform"][p]}
            for f, p in clients
        ],
        "features": [
            {
                **{key: f[key] for key in ("slug", "title", "description", "url", "category", "tags", "keywords")},
                "notes": f["notes_by_num"],
                # For each client, its versions from the oldest on: "2019=n|2021=a #1".
                "tests": [
                    "|".join(f"{version}={result}" for version, result in f["stats"].get(family, {}).get(platform, {}).items())
                    for family, platform in clients
                ],
            }
            for f in source["data"]
        ],
    }
    text = json.dumps(compact, separators=(",", ":"), ensure_ascii=False)
    Path(__file__).with_name("caniemail.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
