"""Write customers.csv, a made-up table of subscribers. Run: python examples/make_customers.py

Churn follows the few rules in `churn_chance`, so a fitted tree can be compared with the truth.
Region and age have no effect. `cancel_reason` is recorded after a customer leaves: it is a leak.
"""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

ROWS = 4_000
SEED = 7
EXPORTED_ON = date(2025, 6, 30)
PLAN_SHARES = {"basic": 45, "plus": 35, "premium": 20}
USUAL_SPEND = {"basic": 38, "plus": 58, "premium": 86}
REGIONS = ["north", "south", "east", "west"]
REASONS = ["too expensive", "poor service", "moved away", "better offer"]


def churn_chance(plan: str, tenure: int, spend: float, calls: int, autopay: bool) -> float:
    if calls >= 4:
        return 0.84 if tenure <= 36 else 0.30
    if tenure <= 12:
        if autopay:
            return 0.20
        return 0.80 if plan == "basic" else 0.62
    if spend > 75:
        return 0.16 if autopay else 0.70
    return 0.10


def customer(number: int, chance: random.Random) -> dict[str, object]:
    plan = chance.choices(list(PLAN_SHARES), list(PLAN_SHARES.values()))[0]
    tenure = int(chance.triangular(1, 66, 1))
    spend = max(9.0, chance.gauss(USUAL_SPEND[plan], 14))
    calls = min(9, int(chance.expovariate(0.45)))
    autopay = chance.random() < 0.55
    churned = chance.random() < churn_chance(plan, tenure, spend, calls, autopay)
    return {
        "customer_id": f"C{10_001 + number}",
        "plan": plan,
        "region": chance.choice(REGIONS),
        "age": "" if chance.random() < 0.06 else round(chance.triangular(18, 80, 36)),
        "tenure_months": tenure,
        "monthly_spend": f"{spend:.2f}",
        "support_calls": calls,
        "autopay": "" if chance.random() < 0.03 else str(autopay).lower(),
        # Many paused their subscription for a while, so the date only roughly follows the tenure.
        "signed_up": EXPORTED_ON - timedelta(days=30 * tenure + chance.randrange(400)),
        "cancel_reason": chance.choice(REASONS) if churned and chance.random() < 0.97 else "",
        "churned": "yes" if churned else "no",
    }


def main() -> None:
    chance = random.Random(SEED)
    rows = [customer(number, chance) for number in range(ROWS)]
    with Path(__file__).with_name("customers.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
