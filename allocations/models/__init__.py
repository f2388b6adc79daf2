from allocations.models.counted import CountedUsage
from allocations.models.ledger import Check, Consumer, Ledger, Run
from allocations.models.mail import MonthlyMail
from allocations.models.rollups import Capacity, Tally, Usage
from allocations.models.tenure import Tenure

__all__ = ["Capacity", "Check", "Consumer", "CountedUsage", "Ledger", "MonthlyMail", "Run", "Tally", "Tenure", "Usage"]
