"""What the blocking and the asyncio client share: connections, calls and their replay."""
