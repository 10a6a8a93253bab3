"""Limits on time, size and counts. docs/limits.md lists them for users."""

import os

TOOL_SECONDS = float(os.environ.get("CATAGENT_TOOL_TIMEOUT", 300))
PROVIDER_SILENCE_SECONDS = float(os.environ.get("CATAGENT_PROVIDER_TIMEOUT", 300))
CONNECT_SECONDS = 15
RESPONSE_SECONDS = 3600
KEYRING_SECONDS = 60
DOWNLOAD_SECONDS = 30
QUESTION_SECONDS = float(os.environ.get("CATAGENT_PROMPT_TIMEOUT", 120))
"""How long a permission prompt waits for the user."""
INSTALL_SCREEN_SECONDS = 1800
SANDBOX_IDLE_SECONDS = 60
PATTERN_SECONDS = 0.1
PAGE_SECONDS = float(os.environ.get("CATAGENT_PAGE_TIMEOUT", 30))
SEARCH_SECONDS = 15
ASK_USER_SECONDS = 2.5 * QUESTION_SECONDS
SUBAGENT_SECONDS = 600
MCP_SECONDS = 2 * PAGE_SECONDS
"""The time to start an MCP server or list one page of its tools. `npx` may have to download it first."""
SCHEMA_SECONDS = 3
DISCOVERY_SECONDS = 10
CONVERSION_SECONDS = 60
"""The time to convert one page, document or image."""

RESPONSE_BYTES = 256 * 2**20
TRANSFER_CHARACTERS = 128 * 2**20
"""The largest single call or tool result that the browser may send to the host."""
HELD_BYTES = 512 * 2**20
"""The memory for a script's running calls and unread results. Its ephemeral chats get as much again."""
CALL_BYTES = 2**14
"""The fixed overhead that each call or conversation adds to a quota, on top of its content."""
PACKET_BYTES = 2**9
"""The fixed overhead that each packet, message or GM value adds to a quota."""
CONVERSATION_BYTES = 256 * 2**20
STORED_BYTES = 4 * 2**30
"""The disk space for one owner's conversations. Its workspace files get as much again."""
VALUES_BYTES = 128 * 2**20
"""The total size of a script's GM values."""
SCRIPT_BYTES = 8 * 2**20
FILE_BYTES = 90 * 2**20
"""Chosen so that a file encoded as base64 in a tool result stays under TRANSFER_CHARACTERS."""
ATTACHMENT_BYTES = 32 * 2**20
IMAGE_BYTES = 2**20
IMAGE_SIDE = 2000
"""An image is scaled to at most IMAGE_BYTES, and this many pixels on each side, before a model gets it."""
IMAGE_SOURCE_PIXELS = 16_384**2
UNPACKED_DOCUMENT_BYTES = 2**30
DOCUMENT_CHARACTERS = 16 * 2**20
"""How much text is read from one PDF or Office file."""
ATTACHED_DOCUMENT_TOKENS = 100_000
"""How much of that text goes into one message. The model can read the rest with `opfs_read`."""
PATH_CHARACTERS = 1024
ID_CHARACTERS = 512

VALUE_BYTES = 16 * 2**20
"""The size of one GM value."""
LIBRARIES = 50
PACKAGE_BYTES = 64 * 2**20
"""The size of an unpacked skill, or of all the libraries that one script or skill requires."""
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
"""How many model requests one script may have running. Further requests wait."""
