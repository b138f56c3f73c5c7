import { spawn } from "node:child_process"

const COMMAND = __COMMAND__
const READING = new Set(__READING__)

// Hands one event to oxide's hook, and resolves to its answer. It never fails.
const deliver = (message) =>
  new Promise((resolve, reject) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], timeout: 75000 })
    let printed = ""
    child.on("error", reject).on("close", () => resolve(printed))
    child.stdout.on("data", (data) => (printed += data))
    child.stdin.on("error", () => {}).end(JSON.stringify(message))
  })
    .then(JSON.parse)
    .catch(() => ({}))

const UNANSWERED = "oxide did not answer. Run `oxide doctor` in a terminal."
