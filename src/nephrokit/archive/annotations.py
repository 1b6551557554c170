"""The annotations on one item. New layers arrive whole before any old one goes."""

import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from operator import itemgetter

from nephrokit import parallel
from nephrokit.annotations import Layers
from nephrokit.annotations.layers import layer_named
from nephrokit.archive import seal
from nephrokit.archive.girder import Girder, Resource
from nephrokit.archive.seal import Document
from nephrokit.errors import ArchiveError
from nephrokit.outputs.files import SHOWN_IN_VIEWERS
from nephrokit.progress import Progress, silent

COMPARTMENTS = "compartments"
SET_ASIDE = "{} (set aside)"


def name_of(annotation: Resource) -> str:
    return str(annotation["annotation"].get("name", ""))


def run_of(annotation: Resource, kind: str = COMPARTMENTS) -> str | None:
    return seal.run_of(annotation["annotation"], kind)


def versions(annotations: Iterable[Resource]) -> dict[str, int]:
    """Girder gives an annotation a new version with every change."""
    return {each["_id"]: each["_version"] for each in annotations}


class Annotations:
    """Posts layers of one `kind`, and replaces only those of the same."""

    def __init__(self, girder: Girder, item_id: str, kind: str = COMPARTMENTS) -> None:
        self._girder, self._item_id, self._kind = girder, item_id, kind
        self._run = uuid.uuid4().hex
        self._intact: set[tuple[str, int]] = set()

    def listed(self) -> list[Resource]:
        """Oldest first, without their elements."""
        found = self._girder.get("annotation", {"itemId": self._item_id, "limit": 0})
        return sorted(found, key=itemgetter("created", "_id"))

    def load(self, annotation: Resource) -> Resource:
        return dict(self._girder.exchange("GET", f"annotation/{annotation['_id']}"))

    def corrected(self) -> list[Resource]:
        """Our layers that a person has edited."""
        ours = (each for each in self._of_kind() if layer_named(name_of(each)))
        return [edited for each in ours if (edited := self._if_edited(each))]

    def holds(self, document: Document) -> bool:
        """Whether a document was posted before, whatever has been done to it since."""
        return any(seal.is_seal_of(each["annotation"], document) for each in self._of_kind())

    def replace(self, documents: list[Document]) -> None:
        self.retire(self.post(documents, silent), ())

    def post(self, documents: list[Document], progress: Progress) -> list[Resource]:
        """Add layers and read them back: all of them, or none."""
        try:
            self._send(documents, progress)
            # A request that was sent again may have arrived twice.
            arrived = {name_of(each): each for each in self._own()}
            for name in map(itemgetter("name"), documents):
                if name not in arrived or self._if_edited(arrived[name]):
                    raise ArchiveError(f'The layer "{name}" did not arrive as it was sent.')
        except BaseException:
            self._withdraw()
            raise
        return list(arrived.values())

    def retire(self, posted: list[Resource], kept: Collection[str]) -> list[Resource]:
        """Leave one set of our layers: those `posted`, and the corrected ones with `kept` ids.

        Other corrected layers get another name, and are returned as they were.
        """
        ours = self._of_kind()
        # Of two jobs at once, the earlier gives way, but only to a whole set.
        later = _of_later_runs(ours, posted, self._kind)
        superseded = set(map(name_of, later)) >= set(map(name_of, posted))
        staying = {*kept, *versions(later), *versions([] if superseded else posted)}
        set_aside = []
        for annotation in (each for each in ours if each["_id"] not in staying):
            if not (edited := self._if_edited(annotation)):
                self._delete(annotation)
            elif layer_named(name_of(edited)):
                self._rename(edited, SET_ASIDE.format(name_of(edited)))
                set_aside.append(edited)
        return set_aside

    def add_measures(self, annotation: Resource, layers: Layers) -> Resource:
        """Write each object's measures to its `user` field, unless it has changed meanwhile."""
        document = annotation["annotation"]
        measures = {outline.id: outline.user for layer in layers for outline in layers[layer]}
        elements = [_measured(each, measures.get(each["id"], {})) for each in document["elements"]]
        if elements == document["elements"]:
            return annotation
        updated = document | {"elements": elements}
        if (run := run_of(annotation)) and seal.is_intact(document):
            updated = seal.sealed(updated, COMPARTMENTS, run)
        if versions(self.listed()).get(annotation["_id"]) != annotation["_version"]:
            return annotation
        return dict(self._girder.exchange("PUT", f"annotation/{annotation['_id']}", updated))

    def _send(self, documents: list[Document], progress: Progress) -> None:
        def send(document: Document) -> None:
            path = f"annotation/item/{self._item_id}"
            self._girder.exchange("POST", path, [seal.sealed(document, self._kind, self._run)])

        progress("Posting layers", 0)
        # On a thread, so that a cancel waits for the request in flight, and can withdraw it too.
        for done, _ in enumerate(parallel.in_order(send, documents, workers=1), 1):
            progress("Posting layers", 0.7 * done / len(documents))

    def _withdraw(self) -> None:
        """If even this fails, the next run retires what is left."""
        with suppress(ArchiveError):
            for annotation in self._own():
                if annotation["updated"] == annotation["created"]:
                    self._delete(annotation)

    def _own(self) -> list[Resource]:
        return [each for each in self.listed() if run_of(each, self._kind) == self._run]

    def _of_kind(self) -> list[Resource]:
        return [each for each in self.listed() if run_of(each, self._kind)]

    def _if_edited(self, annotation: Resource) -> Resource | None:
        if (annotation["_id"], annotation["_version"]) in self._intact:
            return None
        whole = self.load(annotation)
        if not seal.is_intact(whole["annotation"]):
            return whole
        self._intact.add((whole["_id"], whole["_version"]))
        return None

    def _rename(self, annotation: Resource, name: str) -> None:
        """Girder keeps the elements of a document that is sent without them."""
        head = {key: value for key, value in annotation["annotation"].items() if key != "elements"}
        self._girder.exchange("PUT", f"annotation/{annotation['_id']}", head | {"name": name})

    def _delete(self, annotation: Resource) -> None:
        if versions(self.listed()).get(annotation["_id"]) == annotation["_version"]:
            self._girder.delete(f"annotation/{annotation['_id']}")


def _of_later_runs(ours: list[Resource], posted: list[Resource], kind: str) -> list[Resource]:
    if not posted:
        return []
    began = min(each["created"] for each in posted)
    not_later = {run_of(each, kind) for each in [*ours, *posted] if each["created"] <= began}
    return [each for each in ours if run_of(each, kind) not in not_later]


def _measured(element: Document, measures: Mapping[str, object]) -> Document:
    """Measures from before a correction go; a person's own entries stay."""
    before = element.get("user") or {}
    user = {key: value for key, value in before.items() if key not in SHOWN_IN_VIEWERS}
    user |= {key: measures[key] for key in SHOWN_IN_VIEWERS if key in measures}
    return element if user == before else element | {"user": user}
