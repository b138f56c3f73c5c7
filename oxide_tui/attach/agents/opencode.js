// Written by `oxide attach opencode`, and removed by `oxide detach opencode`.
// It tells OpenOxide of each prompt and tool call, so that `oxide undo` can take a turn back.
import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"

const COMMAND = __COMMAND__
const READING = new Set(__READING__)

const deliver = (message) =>
  new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], timeout: 75000 })
    let printed = ""
    child.on("error", () => resolve("")).on("close", () => resolve(printed))
    child.stdout.on("data", (data) => (printed += data))
    child.stdin.on("error", () => {}).end(JSON.stringify(message))
  })

export const OpenOxide = async ({ client, directory }) => {
  // OpenCode may load a copy from each of two folders.
  if ((globalThis.openOxidePlugin ??= import.meta.url) !== import.meta.url) return {}

  const roots = new Map() // for each session, the user's own above it
  const turns = new Map() // the user's sessions that are at work
  const calls = new Map() // those that are open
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
        return deliver({ hook_event_name: name, session_id, agent_id, cwd: directory, ...fields })
      })
      .catch(() => ""))
  const close = (name, id, call, fields) => {
    const opened = calls.get(`${id} ${call}`)
    if (calls.delete(`${id} ${call}`)) return send(name, id, { ...opened, ...fields })
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.every((part) => part.synthetic)) return
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      turns.set(sessionID, "Stop")
      const printed = await send("UserPromptSubmit", sessionID, { prompt, model: message.model?.modelID })
      try {
        const text = JSON.parse(printed).hookSpecificOutput.additionalContext
        // Parts are sorted by id, whose first 16 characters tell the time.
        const id = `${parts.at(-1).id.slice(0, 16)}z${randomBytes(7).toString("hex").slice(1)}`
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      } catch {
        // There is no note.
      }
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
      } else if (type === "session.error" && turns.has(sessionID)) {
        turns.set(sessionID, "Interrupt")
      } else if (type === "session.idle" && turns.has(sessionID)) {
        send(turns.get(sessionID), sessionID)
        turns.delete(sessionID)
      }
    },
    dispose: async () => {
      for (const id of turns.keys()) send("SessionEnd", id)
      await queue
    },
  }
}
