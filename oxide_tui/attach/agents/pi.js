export default function (pi) {
  const calls = new Map() // those that are open
  let reply = ""

  const show = (ctx, text) => (ctx.hasUI ? ctx.ui.notify(text, "info") : console.error(text))
  const send = async (name, ctx, fields) => {
    const session = { session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, model: ctx.model?.id }
    const answer = await deliver({ hook_event_name: name, ...session, ...fields })
    if (answer.systemMessage) show(ctx, answer.systemMessage)
    return answer
  }

  pi.registerCommand("oxide", {
    description: __SUMMARY__,
    handler: async (words, ctx) => {
      const answer = await send("UserPromptSubmit", ctx, { prompt: `/oxide ${words}` })
      show(ctx, answer.reason ?? UNANSWERED)
    },
  })
  pi.on("session_start", async (_, ctx) => void (await send("SessionStart", ctx)))
  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    if (prompt === undefined) return // another extension began this run
    reply = ""
    const answer = await send("UserPromptSubmit", ctx, { prompt, is_typed: false })
    const content = answer.hookSpecificOutput?.additionalContext
    if (content) return { message: { customType: "oxide", content, display: false } }
  })
  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    if (READING.has(toolName)) return
    const call = { tool_name: toolName, tool_input: input, tool_use_id: toolCallId }
    calls.set(toolCallId, call)
    const { ask } = await send("PreToolUse", ctx, call)
    if (ask && ctx.hasUI && !(await ctx.ui.confirm("Run it anyway?", ask))) return { block: true, reason: ask }
  })
  pi.on("tool_execution_end", async ({ toolCallId, isError, durationMs }, ctx) => {
    const call = calls.get(toolCallId)
    if (!calls.delete(toolCallId)) return
    const name = !isError ? "PostToolUse" : durationMs === undefined ? "PermissionDenied" : "PostToolUseFailure"
    await send(name, ctx, { ...call, duration_ms: durationMs, timestamp: new Date() })
  })
  pi.on("agent_end", ({ messages }) => {
    const parts = messages.findLast(({ role }) => role === "assistant")?.content ?? []
    reply = parts.map((part) => part.text ?? "").join("")
  })
  pi.on("agent_settled", async ({ aborted }, ctx) => {
    await send(aborted ? "Interrupt" : "Stop", ctx, { last_assistant_message: reply })
  })
  pi.on("session_shutdown", async (_, ctx) => void (await send("SessionEnd", ctx)))
}
