"""Limits of time and size. docs/limits.md lists them for users."""

import os

TOOL_SECONDS = float(os.environ.get("CATAGENT_TOOL_TIMEOUT", 300))
PROVIDER_SILENCE_SECONDS = float(os.environ.get("CATAGENT_PROVIDER_TIMEOUT", 300))
CONNECT_SECONDS = 15
RESPONSE_SECONDS = 3600
KEYRING_SECONDS = 60
DOWNLOAD_SECONDS = 30
QUESTION_SECONDS = float(os.environ.get("CATAGENT_PROMPT_TIMEOUT", 120))
INSTALL_SCREEN_SECONDS = 1800
SANDBOX_IDLE_SECONDS = 60
PATTERN_SECONDS = 0.1
PAGE_SECONDS = float(os.environ.get("CATAGENT_PAGE_TIMEOUT", 30))
SEARCH_SECONDS = 15
ASK_USER_SECONDS = 2.5 * QUESTION_SECONDS
SUBAGENT_SECONDS = 600
MCP_SECONDS = 2 * PAGE_SECONDS
"""To start a server, or to list a page of its tools. `npx` may have to download it first."""
SCHEMA_SECONDS = 3
DISCOVERY_SECONDS = 10

RESPONSE_BYTES = 256 * 2**20
TRANSFER_CHARACTERS = 128 * 2**20
HELD_BYTES = 512 * 2**20
"""For a script's calls under way and unread answers, and again for its ephemeral conversations."""
CALL_BYTES = 2**14
"""What a call or a conversation counts as, besides its content."""
PACKET_BYTES = 2**9
"""The same for a packet, a message or a value."""
CONVERSATION_BYTES = 256 * 2**20
STORED_BYTES = 4 * 2**30
"""For an owner's conversations, and again for its files."""
VALUES_BYTES = 128 * 2**20
SCRIPT_BYTES = 8 * 2**20
FILE_BYTES = 90 * 2**20
"""As base64, in a tool's result, this still fits one transfer."""
ATTACHMENT_BYTES = 32 * 2**20
PATH_CHARACTERS = 1024
ID_CHARACTERS = 512

VALUE_BYTES = 16 * 2**20
LIBRARIES = 50
PACKAGE_BYTES = 64 * 2**20
"""A skill unpacked, or all that one script or skill requires."""
BACKUP_BYTES = 512 * 2**20
PACKAGE_FILES = 2000
FRONTMATTER_CHARACTERS = 65_536
FRONTMATTER_VALUES = 10_000
PAGE_BYTES = 32 * 2**20
RESULT_CHARACTERS = 40_000
WORKER_BYTES = 2 * 2**30
PATTERN_REPEATS = 100_000
REDIRECTS = 20
LINKS_PER_PAGE = 10_000
"""How many of a page's links a conversation remembers as safe to follow."""
SKILL_DEPTH = 8
SANDBOXES = 64
TASKS = 5000

DAILY_TOKENS = 5_000_000
REQUESTS_AT_ONCE = 200
