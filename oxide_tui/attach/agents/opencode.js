export const OpenOxide = async ({ client, directory }) => {
  // OpenCode may load a copy from each of two folders.
  if ((globalThis.openOxidePlugin ??= import.meta.url) !== import.meta.url) return {}

  const roots = new Map() // for each session, the user's own above it
  const turns = new Map() // the user's sessions that are at work
  const calls = new Map() // those that are open
  const dialogs = new Map() // the call of each permission dialog
  const approved = new Map() // when a call's dialog was answered
  const replies = new Map() // the newest text of each session's model
  let queue = Promise.resolve()

  const rootOf = async (id) => {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } }).catch(() => ({}))).data?.parentID
      roots.set(id, parent ? await rootOf(parent) : id)
    }
    return roots.get(id)
  }
  // OpenCode does not wait for `event`, so a queue keeps the order. An error here would fail the tool.
  const send = (name, id, fields) =>
    (queue = queue
      .then(async () => {
        const session_id = await rootOf(id)
        const agent_id = session_id === id ? undefined : id
        const answer = await deliver({ hook_event_name: name, session_id, agent_id, cwd: directory, ...fields })
        if (answer.systemMessage) client.tui.showToast({ body: { message: answer.systemMessage, variant: "info" } })
        return answer
      })
      .catch(() => ({})))
  const close = (name, id, call, fields) => {
    const key = `${id} ${call}`
    const ending = { ...calls.get(key), timestamp: new Date(), ...fields }
    if (approved.has(key)) ending.duration_ms = Date.now() - approved.get(key)
    approved.delete(key)
    if (calls.delete(key)) return send(name, id, ending)
  }

  return {
    config: async (config) => {
      // A template with no placeholder gets the typed words added, and OpenCode would run a !`command` in them.
      config.command = { oxide: { template: "oxide $99", description: __SUMMARY__ }, ...config.command }
    },
    "command.execute.before": async ({ command, sessionID, arguments: words }) => {
      if (command !== "oxide") return
      const { reason = UNANSWERED } = await send("UserPromptSubmit", sessionID, { prompt: `/oxide ${words}` })
      const parts = [{ type: "text", text: reason, ignored: true }] // shown, and never sent to the model
      await client.session.prompt({ path: { id: sessionID }, body: { noReply: true, parts } })
      throw new Error("oxide has answered.") // a plugin has no other way to keep a command from the model
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => void replies.set(sessionID, text),
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.every((part) => part.synthetic || part.ignored)) return
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      turns.set(sessionID, "Stop")
      const fields = { prompt, model: message.model?.modelID, is_typed: false }
      const text = (await send("UserPromptSubmit", sessionID, fields)).hookSpecificOutput?.additionalContext
      // Parts are sorted by id, whose first 16 characters tell the time.
      const id = `${parts.at(-1).id.slice(0, 16)}z${crypto.randomUUID().replaceAll("-", "").slice(-13)}`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (READING.has(tool)) return
      const call = { tool_name: tool, tool_input: args, tool_use_id: `${sessionID} ${callID}` }
      calls.set(call.tool_use_id, call)
      turns.set(sessionID, "Stop")
      await send("PreToolUse", sessionID, call)
    },
    "tool.execute.after": async ({ sessionID, callID }, result) => {
      await close("PostToolUse", sessionID, callID, { tool_response: { exit: result?.metadata?.exit } })
    },
    event: async ({ event: { type, properties } }) => {
      const { sessionID, part } = properties ?? {}
      if (type === "message.part.updated" && part?.state?.status === "error") {
        close("PostToolUseFailure", part.sessionID, part.callID)
      } else if (type === "permission.asked" && calls.has(`${sessionID} ${properties.tool?.callID}`)) {
        dialogs.set(properties.id, properties.tool.callID)
        send("PermissionRequest", sessionID, calls.get(`${sessionID} ${properties.tool.callID}`))
      } else if (type === "permission.replied" && dialogs.has(properties.requestID)) {
        const call = dialogs.get(properties.requestID)
        dialogs.delete(properties.requestID)
        if (properties.reply === "reject") close("PermissionDenied", sessionID, call)
        else approved.set(`${sessionID} ${call}`, Date.now())
      } else if (type === "session.error" && turns.has(sessionID)) {
        turns.set(sessionID, "Interrupt")
      } else if (type === "session.idle" && turns.has(sessionID)) {
        send(turns.get(sessionID), sessionID, { last_assistant_message: replies.get(sessionID) })
        replies.delete(sessionID)
        turns.delete(sessionID)
      }
    },
    dispose: async () => {
      for (const id of turns.keys()) send("SessionEnd", id)
      await queue
    },
  }
}
