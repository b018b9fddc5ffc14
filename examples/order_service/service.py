"""An order service that can be killed at any moment, and loses no order and charges none twice.

    python service.py STATE_FOLDER
    curl -X PUT --json '{"cents": 250000}' http://127.0.0.1:8000/orders/a
    curl -X PUT --json '{"approved": true}' http://127.0.0.1:8000/orders/a/decision
    curl http://127.0.0.1:8000/orders/a

To find a stuck order, learn why and mend it, attach a console:

    bdi console --attach STATE_FOLDER/orders.sock

To upgrade it, see what would happen to the open orders, stop it, and start it with the new plans:

    bdi upgrade --dry-run STATE_FOLDER/orders.db orders_with_receipts.bdi
    python service.py STATE_FOLDER --plans orders_with_receipts.bdi
"""

import argparse
import asyncio
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import Body, FastAPI, HTTPException, Request, Response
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


def make_app(plans: Path, store: Path, bank: Bank) -> FastAPI:
    agent = bdi.Agent.from_file(plans, name="orders", store=store)
    agent.action(bank.charge, timeout=120)
    agent.action(bank.count_charges)

    @agent.action
    async def ship(order: str) -> None:
        print("shipping", order, "with the idempotency key", bdi.action_key(), flush=True)

    @agent.action
    async def send_receipt(order: str) -> None:
        print("receipt", order, flush=True)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with bdi.listen(agent, store.with_suffix(".sock")):
            async with agent:
                yield

    app = FastAPI(lifespan=lifespan)

    @app.exception_handler(bdi.CommitFailed)
    async def exit_for_a_restart(request: Request, error: bdi.CommitFailed) -> Response:
        signal.raise_signal(signal.SIGTERM)  # only a new process can go on from the store
        return Response(status_code=503)

    @app.put("/orders/{order}", status_code=202)
    async def place(order: OrderId, cents: Annotated[int, Body(embed=True, gt=0)]) -> None:
        try:
            async with agent.batch():  # ends once the order is on disk
                agent.adopt("fulfil", order, cents, bdi.ANY, id=order)
        except ValueError:
            raise HTTPException(409, "there is another order with this id") from None
        except bdi.Overloaded:
            raise HTTPException(503) from None

    # A real service would let only its staff call this.
    @app.put("/orders/{order}/decision", status_code=202)
    async def decide(order: OrderId, approved: Annotated[bool, Body(embed=True)]) -> None:
        if not agent.holds("needs_approval(Id) & not decided(Id, _)", Id=order):
            raise HTTPException(409, "this order is not waiting for a decision")
        async with agent.batch():
            agent.believe("decided", order, "approved" if approved else "refused")

    @app.get("/orders/{order}")
    async def status(order: OrderId) -> dict[str, str]:
        if (goal := agent.goal(order)) is None:
            raise HTTPException(404)
        if goal.state == "achieved":
            return {"status": goal.values[-1]}
        return {"status": "failed" if goal.state.has_ended else "waiting", "why": goal.why()}

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("state", type=Path, help="a folder for the store and the bank's ledger")
    parser.add_argument("--plans", type=Path, default=Path(__file__).with_name("orders.bdi"))
    parser.add_argument("--port", type=int, default=8000, help="0 for any that is free")
    parser.add_argument("--bank-delay", type=float, default=5, metavar="SECONDS")
    arguments = parser.parse_args()
    arguments.state.mkdir(exist_ok=True)
    bank = Bank(arguments.state / "ledger.txt", arguments.bank_delay)
    app = make_app(arguments.plans, arguments.state / "orders.db", bank)
    listener = socket.create_server(("127.0.0.1", arguments.port))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
