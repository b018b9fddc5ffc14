"""The worlds that come with bdi. They use only the public contract, `bdi.World`."""

BUNDLED = {
    "tileworld": "bdi.worlds.tileworld:Tileworld",
    "vacuum": "bdi.worlds.vacuum:Vacuum",
    "field-visit": "bdi.worlds.field_visit:FieldVisit",
}
