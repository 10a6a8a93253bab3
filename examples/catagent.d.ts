// The API that catagent gives a userscript or SkillScript. Each name exists only if the script has its
// `@grant`.
// Run `catagent script types > catagent.d.ts` in your script's folder, and your editor will find these types.

declare namespace CAT.agent {
  type ErrorCode =
    | "api_error"
    | "auth"
    | "budget_exceeded"
    | "cancelled"
    | "context_too_large"
    | "conversation_busy"
    | "host_unavailable"
    | "internal_error"
    | "invalid_argument"
    | "invalid_output"
    | "keyring_unavailable"
    | "max_iterations"
    | "network_error"
    | "not_found"
    | "permission_denied"
    | "quota_exceeded"
    | "rate_limit"
    | "setup_error"
    | "storage_error"
    | "tool_error"
    | "tool_timeout"
    | "unsupported_browser"
    | "unsupported_content";

  /** The error that a failed call rejects with. */
  interface AgentError extends Error {
    errorCode: ErrorCode;
    usage?: Usage;
  }

  type Content = string | ContentBlock[];
  type ContentBlock =
    | { type: "text"; text: string }
    | { type: "image"; attachmentId: string; mimeType: string; name?: string }
    | { type: "file"; attachmentId: string; mimeType: string; name: string; size?: number }
    | { type: "audio"; attachmentId: string; mimeType: string; name?: string; durationMs?: number };

  interface Usage {
    inputTokens: number;
    outputTokens: number;
    cacheCreationInputTokens?: number;
    cacheReadInputTokens?: number;
    /** In US dollars, if the model's price is known. */
    cost?: number;
    /** The provider did not report all of these numbers, so catagent estimated them. */
    estimated?: boolean;
  }

  interface Attachment {
    id: string;
    attachmentId: string;
    type: "image" | "file" | "audio";
    name: string;
    mimeType: string;
    size: number;
  }

  interface ToolDefinition {
    name: string;
    description: string;
    /** A JSON Schema. */
    parameters: object;
    handler(args: any, signal: AbortSignal): unknown;
  }

  interface ToolCall {
    id: string;
    name: string;
    /** JSON text. */
    arguments: string;
    result?: string;
    status?: "pending" | "running" | "completed" | "error";
    attachments?: Attachment[];
  }

  interface ConversationOptions {
    id?: string;
    system?: string;
    model?: string;
    maxIterations?: number;
    skills?: "auto" | string[];
    tools?: ToolDefinition[];
    commands?: Record<
      string,
      (args: string, conversation: Conversation) => string | void | Promise<string | void>
    >;
    ephemeral?: boolean;
    cache?: boolean;
    builtinTools?: boolean | string[];
    background?: boolean;
  }

  interface ChatOptions {
    tools?: ToolDefinition[];
    signal?: AbortSignal;
    /** A JSON Schema for the answer. The parsed answer is then in the reply's `data`. */
    schema?: object;
    temperature?: number;
    maxTokens?: number;
    reasoning?: "off" | "low" | "medium" | "high";
  }

  interface ChatReply {
    content: Content;
    thinking?: string;
    toolCalls?: ToolCall[];
    usage: Usage;
    command?: boolean;
    durationMs?: number;
    warning?: string;
    data?: any;
  }

  interface ChatMessage {
    id: string;
    role: "user" | "assistant" | "tool";
    content: Content;
    createtime: number;
    conversationId: string;
    parentId?: string;
    thinking?: { content: string };
    toolCalls?: ToolCall[];
    toolCallId?: string;
    error?: string;
    errorCode?: ErrorCode;
    modelId?: string;
    usage?: Usage;
    durationMs?: number;
    warning?: string;
    /** The turn ended while this answer was still being written. */
    stopped?: boolean;
  }

  type StreamChunk =
    | { type: "content_delta"; content: string }
    | { type: "thinking_delta"; thinking: string; content: string }
    | { type: "tool_call" | "tool_call_complete"; toolCall: ToolCall }
    | { type: "content_block"; block: ContentBlock }
    | { type: "new_message" }
    | { type: "system_warning"; warning: string }
    | ({ type: "done" } & Partial<ChatReply>)
    | { type: "error"; error: string; errorCode: ErrorCode };

  interface SyncChunk {
    type: "sync";
    status: "running" | "done" | "error";
    streamingMessage?: { content: string; thinking?: string; toolCalls: ToolCall[] };
    pendingAskUser?: { id: string; question: string; options?: string[]; multiple?: boolean };
    tasks: { id: string; subject: string; status: string; description?: string }[];
  }

  interface Conversation {
    readonly id: string;
    readonly title: string;
    readonly modelId: string;
    chat(content: Content, options?: ChatOptions): Promise<ChatReply>;
    chatStream(content: Content, options?: ChatOptions): Promise<AsyncIterable<StreamChunk>>;
    getMessages(): Promise<ChatMessage[]>;
    /** Streams the turn that is currently running, if there is one. */
    attach(): Promise<AsyncIterable<SyncChunk | StreamChunk>>;
    clear(): Promise<void>;
    save(): Promise<void>;
  }

  const conversation: {
    create(options?: ConversationOptions): Promise<Conversation>;
    get(id: string): Promise<Conversation | null>;
  };

  interface ModelSummary {
    id: string;
    name: string;
    provider: string;
    apiBaseUrl: string;
    model: string;
    contextWindow: number;
    supportsVision: boolean;
    supportsImageOutput: boolean;
    maxTokens?: number;
  }

  const model: {
    list(): Promise<ModelSummary[]>;
    get(id?: string): Promise<ModelSummary | null>;
    getDefault(): Promise<string>;
    getSummary(): Promise<string>;
  };

  const opfs: {
    write(path: string, content: string | Blob | BufferSource): Promise<{ path: string; size: number }>;
    read(path: string, format?: "text"): Promise<{ path: string; size: number; content: string }>;
    read(path: string, format: "blob"): Promise<{ path: string; size: number; mimeType: string; data: Blob }>;
    list(path?: string): Promise<{ name: string; type: "file" | "directory"; size?: number }[]>;
    delete(path: string): Promise<{ success: true }>;
    readAttachment(id: string): Promise<{ id: string; data: Blob; size: number; mimeType: string }>;
  };

  interface InTab {
    /** Default: the active tab. */
    tabId?: number;
  }

  interface ActionResult {
    success: boolean;
    navigated: boolean;
    url: string;
    newTab?: { tabId: number; url: string };
  }

  const dom: {
    listTabs(): Promise<
      { tabId: number; url: string; title: string; active: boolean; windowId: number; discarded: boolean }[]
    >;
    navigate(
      url: string,
      options?: InTab & { waitUntil?: boolean; timeout?: number },
    ): Promise<{ tabId: number; url: string; title: string }>;
    readPage(
      options?: InTab & { selector?: string; maxLength?: number; removeTags?: string[] },
    ): Promise<{ title: string; url: string; html: string; truncated: boolean; totalLength: number }>;
    screenshot(
      options?: InTab & { quality?: number; fullPage?: boolean; selector?: string; saveTo?: string },
    ): Promise<{ dataUrl: string; path?: string; size?: number }>;
    click(selector: string, options?: InTab & { trusted?: boolean }): Promise<ActionResult>;
    fill(
      selector: string,
      value: string | number | boolean,
      options?: InTab & { trusted?: boolean },
    ): Promise<ActionResult>;
    scroll(
      direction: "up" | "down" | "top" | "bottom",
      options?: InTab & { selector?: string },
    ): Promise<{ scrollTop: number; scrollHeight: number; clientHeight: number; atBottom: boolean }>;
    waitFor(
      selector: string,
      options?: InTab & { timeout?: number },
    ): Promise<{
      found: boolean;
      element?: {
        selector: string;
        tag: string;
        text: string;
        role?: string;
        type?: string;
        visible: boolean;
      };
    }>;
    executeScript(code: string, options?: InTab): Promise<any>;
    startMonitor(tabId: number): Promise<void>;
    peekMonitor(tabId: number): Promise<{ hasChanges: boolean; dialogCount: number; nodeCount: number }>;
    stopMonitor(tabId: number): Promise<{
      dialogs: { type: string; message: string }[];
      addedNodes: { tag: string; id?: string; class?: string; role?: string; text: string }[];
    }>;
  };

  interface TaskOptions {
    name: string;
    crontab: string;
    mode: "internal" | "event";
    enabled?: boolean;
    notify?: boolean;
    prompt?: string;
    modelId?: string;
    skills?: "auto" | string[];
    maxIterations?: number;
    conversationId?: string;
  }

  interface Task extends TaskOptions {
    id: string;
    enabled: boolean;
    notify: boolean;
    nextruntime?: number;
    lastruntime?: number;
    lastRunStatus?: "success" | "error";
    lastRunError?: string;
    createtime: number;
    updatetime: number;
  }

  const task: {
    create(options: TaskOptions): Promise<Task>;
    list(): Promise<Task[]>;
    get(id: string): Promise<Task | undefined>;
    update(id: string, patch: Partial<TaskOptions>): Promise<Task>;
    remove(id: string): Promise<boolean>;
    runNow(id: string): Promise<void>;
    addListener(
      id: string,
      listener: (trigger: { taskId: string; name: string; crontab: string; triggeredAt: number }) => void,
    ): number;
    removeListener(listener: number): void;
  };

  interface SkillSummary {
    name: string;
    description: string;
    toolNames: string[];
    referenceNames: string[];
    hasConfig: boolean;
    enabled: boolean;
    installtime: number;
    updatetime: number;
  }

  interface SkillRecord extends SkillSummary {
    prompt: string;
    config?: Record<string, SkillConfigField>;
  }

  interface SkillConfigField {
    title: string;
    type: "text" | "number" | "select" | "switch";
    secret?: boolean;
    required?: boolean;
    default?: unknown;
    values?: string[];
  }

  const skills: {
    list(): Promise<SkillSummary[]>;
    get(name: string): Promise<SkillRecord | null>;
    install(
      skillMd: string,
      scripts?: { name: string; code: string }[],
      references?: { name: string; content: string }[],
    ): Promise<SkillRecord>;
    remove(name: string): Promise<boolean>;
    call(skillName: string, scriptName: string, params?: Record<string, unknown>): Promise<any>;
  };
}

/** In a SkillScript only. */
declare const args: Record<string, any>;
/** In a SkillScript only. */
declare const CAT_CONFIG: Readonly<Record<string, any>>;

declare namespace GM {
  interface Response {
    readyState: number;
    status: number;
    statusText: string;
    responseHeaders: string;
    response: any;
    responseText: string;
    finalUrl: string;
    context?: unknown;
    loaded?: number;
    total?: number;
    error?: string;
    errorCode?: CAT.agent.ErrorCode;
  }

  type Events =
    "load" | "error" | "timeout" | "abort" | "progress" | "readystatechange" | "loadstart" | "loadend";

  interface Request extends Partial<Record<`on${Events}`, (response: Response) => void>> {
    url: string | URL;
    method?: string;
    headers?: Record<string, string>;
    data?: XMLHttpRequestBodyInit;
    responseType?: "text" | "json" | "blob" | "arraybuffer" | "document" | "stream";
    timeout?: number;
    anonymous?: boolean;
    context?: unknown;
    cookie?: string;
    user?: string;
    password?: string;
    binary?: boolean;
    overrideMimeType?: string;
    redirect?: "follow" | "manual";
  }

  interface Notification {
    text: string;
    title?: string;
    image?: string;
    timeout?: number;
    onclick?(): void;
    ondone?(clicked: boolean): void;
  }

  interface Download {
    url: string | Blob;
    name?: string;
    headers?: Record<string, string>;
    saveAs?: boolean;
    onload?(): void;
    onerror?(failure: { error: string }): void;
    onprogress?(progress: { loaded: number; total: number }): void;
  }

  type Promised<F extends (...all: any[]) => unknown> = (...all: Parameters<F>) => Promise<ReturnType<F>>;

  const info: typeof GM_info;
  function getValue<T = any>(key: string, otherwise?: T): Promise<T>;
  const setValue: Promised<typeof GM_setValue>;
  const deleteValue: Promised<typeof GM_deleteValue>;
  const listValues: Promised<typeof GM_listValues>;
  const addValueChangeListener: Promised<typeof GM_addValueChangeListener>;
  const removeValueChangeListener: Promised<typeof GM_removeValueChangeListener>;
  function xmlHttpRequest(details: Request): Promise<Response> & { abort(): void };
  const addStyle: Promised<typeof GM_addStyle>;
  const getResourceText: Promised<typeof GM_getResourceText>;
  const getResourceUrl: Promised<typeof GM_getResourceURL>;
  const setClipboard: Promised<typeof GM_setClipboard>;
  const registerMenuCommand: Promised<typeof GM_registerMenuCommand>;
  const unregisterMenuCommand: Promised<typeof GM_unregisterMenuCommand>;
  function notification(...all: Parameters<typeof GM_notification>): Promise<boolean>;
  function download(...all: Parameters<typeof GM_download>): Promise<object> & { abort(): void };
  const openInTab: Promised<typeof GM_openInTab>;
  const log: Promised<typeof GM_log>;
}

declare const GM_info: {
  /** Whether the script is running in a private window. */
  isIncognito: boolean;
  script: Record<"name" | "namespace" | "version" | "description" | "author" | "icon" | "runAt", string> &
    Record<"matches" | "includes" | "excludes" | "grant" | "connects", string[]>;
  scriptMetaStr: string;
  scriptHandler: "catagent";
  version: string;
};
declare const unsafeWindow: Window & typeof globalThis;

declare function GM_getValue<T = any>(key: string, otherwise?: T): T;
declare function GM_setValue(key: string, value: unknown): void;
declare function GM_deleteValue(key: string): void;
declare function GM_listValues(): string[];
declare function GM_addValueChangeListener(
  key: string,
  listener: (key: string, old: any, value: any, remote: boolean) => void,
): number;
declare function GM_removeValueChangeListener(id: number): void;
declare function GM_xmlhttpRequest(details: GM.Request): { abort(): void };
declare function GM_addStyle(css: string): HTMLStyleElement;
declare function GM_getResourceText(name: string): string | undefined;
declare function GM_getResourceURL(name: string): string | undefined;
declare function GM_setClipboard(text: string, type?: "text" | "html"): void;
declare function GM_registerMenuCommand(
  label: string,
  run: (event: MouseEvent) => void,
  accessKeyOrOptions?: string | { id?: number | string; accessKey?: string },
): number | string;
declare function GM_unregisterMenuCommand(id: number | string): void;
declare function GM_notification(
  ...all: [details: GM.Notification] | [text: string, title?: string, image?: string, onclick?: () => void]
): void;
declare function GM_download(...all: [details: GM.Download] | [url: string, name: string]): { abort(): void };
declare function GM_openInTab(
  url: string,
  options?: { active?: boolean; insert?: boolean; setParent?: boolean },
): { close(): void; closed: boolean; onclose: (() => void) | null };
declare function GM_log(...values: unknown[]): void;
