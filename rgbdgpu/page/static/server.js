// Asking the server.

const PATIENCE_MS = 5000;

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error);
    Object.assign(this, { status, shape: answer.shape });
  }
}

export async function ask(path, body) {
  const put = body && { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { ...put, signal: AbortSignal.timeout(PATIENCE_MS) });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

// One request at a time, so that a slow server is asked less often; and none from a tab that nobody sees.
export async function repeat(intervalMs, work) {
  for (;;) {
    const pause = new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (!document.hidden) await work().catch(console.warn);
    await pause;
  }
}
