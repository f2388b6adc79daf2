"""Brings imported people in. Nobody hears of an import until staff invite them.

1. `standing` says how far each has come.
2. `sending` mails a batch of `links`.
3. `accepting` signs a link's holder in, and takes the link as proof if the site itself holds the address.

People can also join uninvited, by the directory or by a claim: see `clusters.access.joining`.
"""
