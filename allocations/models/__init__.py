from allocations.models.counted import CountedUsage
from allocations.models.ledger import Check, Consumer, Ledger, Run
from allocations.models.mail import MonthlyMail
from allocations.models.rollups import Capacity, Tally, Usage

__all__ = ["Capacity", "Check", "Consumer", "CountedUsage", "Ledger", "MonthlyMail", "Run", "Tally", "Usage"]
