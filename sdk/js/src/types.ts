// The contract's types that a plugin meets. The rest are behind `fetch`, `WebSocket` and the like.

// prettier-ignore
export type {
  Action, Answer, Answered, ArgumentsPiece, Asked, Attachment, AttachmentContent, AttachmentContentInit, AttachmentInit,
  Audience,
  Badge, CallResult, CallResultInit, Candidate, CognitionRequest, Command, Confinement, ConsoleStorage, Cost, Cursor,
  Deferred, DrainFilter, Entry, EntryInit, EventDelivery, EventSpan, EventSpanInit, EventTag, Folder, Fork, Gate,
  GateInit, HandoffRequest, HistoryEnd, HistoryFilter, Hit, Instant, Item, ItemInit, Lamp, LampState, Link, LocalTime,
  LocalTimeInit, Media, MediaInit, MemoryFile, Message, MessageInit, ModelCall, ModelCallInit, ModelFacts, Moment,
  NewAttachment, NewAttachmentInit, NewEvent, Notice, Observation, Opening, Origin, OutsideCheck, OutsideStatus,
  PageContent, Pairs, PanelInfo, Place, ProcessExit, ProcessLevel, ProcessOutput, Projection, Prompt, PromptVariable,
  Question, QuestionInit, QueuedCandidate, Receipt, Recovery, Role, Segment, Session, SessionFacts, SessionInfo,
  StoredEvent, Tail, TapEffects, TapMode, TapOutput, Task, TcpOptions, Timer, TimerInit, Tone, ToolCall, ToolChoice,
  ToolDeclaration, ToolResult, ToolTag, Trigger, Turn, TurnOutcome, Usage, UsageInit, UsageReport, WakeUp, WorldChange,
  WorldNotice, WorldPrompt, ZonedTime,
} from "./contract/generated.js";
