"""The worlds that come with bdi. They use only the public contract, `bdi.World`."""

BUNDLED = {"tileworld": "bdi.worlds.tileworld:Tileworld"}
