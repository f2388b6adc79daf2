"""How much room people and projects have on a cluster, and who may reach their folders."""
