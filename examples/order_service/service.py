"""An order service that can be killed at any moment, and loses no order and charges none twice.

python service.py STATE_FOLDER
"""

import argparse
import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import Body, FastAPI, HTTPException
from fastapi import Path as InPath

import bdi

OrderId = Annotated[str, InPath(pattern=r"^[a-z0-9-]{1,40}$")]


class Bank:
    """Stands in for a payment provider: it takes the money at once, and answers a while later."""

    def __init__(self, ledger: Path, delay: float) -> None:
        self._ledger = ledger
        self._delay = delay
        ledger.touch()

    async def charge(self, order: str, cents: int) -> None:
        with self._ledger.open("a") as ledger:
            ledger.write(f"{order} {cents}\n")
        await asyncio.sleep(self._delay)

    async def count_charges(self, order: str) -> int:
        return sum(line.split()[0] == order for line in self._ledger.read_text().splitlines())


def make_app(snapshot: Path, bank: Bank) -> FastAPI:
    agent = bdi.Agent.from_file(Path(__file__).with_name("orders.bdi"))
    agent.action(bank.count_charges)

    @agent.action(timeout=120)
    async def charge(order: str, cents: int) -> None:
        agent.save(snapshot)  # first, so that after a crash the agent knows that this may have happened
        await bank.charge(order, cents)

    @agent.action
    async def ship(order: str) -> None:
        print("shipping", order, flush=True)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if snapshot.exists():
            agent.restore(snapshot.read_text())
        async with agent:
            yield
        agent.save(snapshot)

    app = FastAPI(lifespan=lifespan)

    @app.put("/orders/{order}", status_code=202)
    async def place(order: OrderId, cents: Annotated[int, Body(embed=True, gt=0)]) -> None:
        if not agent.holds("order(Id, _)", Id=order):
            try:
                agent.believe("order", order, cents)
            except bdi.Overloaded:
                raise HTTPException(503) from None
            agent.save(snapshot)  # before the customer is told that the order is taken

    @app.get("/orders/{order}")
    async def status(order: OrderId) -> dict[str, str]:
        if not agent.holds("order(Id, _)", Id=order):
            raise HTTPException(404)
        if agent.holds("shipped(Id)", Id=order):
            return {"status": "shipped"}
        goal = next((goal for goal in agent.goals if goal.values == (order,)), None)
        return {"status": "waiting"} | ({} if goal is None else {"why": goal.why()})

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", type=Path, help="a folder for the snapshot and the bank's ledger")
    parser.add_argument("--port", type=int, default=8000, help="0 for any that is free")
    parser.add_argument("--bank-delay", type=float, default=5, metavar="SECONDS")
    arguments = parser.parse_args()
    arguments.state.mkdir(exist_ok=True)
    app = make_app(arguments.state / "agent.json", Bank(arguments.state / "ledger.txt", arguments.bank_delay))
    listener = socket.create_server(("127.0.0.1", arguments.port))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
