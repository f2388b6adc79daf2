"""The site with history: a sandbox whose people, accounts and jobs were there before the portal. All are samples."""
