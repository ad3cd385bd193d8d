// Asking the server.

const PATIENCE_MS = 5000;
const PATIENCE_WITH_PICTURES_MS = 60000;

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error);
    Object.assign(this, { status, shape: answer.shape });
  }
}

export class Silence extends Error {
  message = "the server does not answer. Keep this page open, and try again";
}

// With a `body`, which is a file or else goes as JSON, it is a PUT.
export async function ask(path, body) {
  const asJson = () => ({ headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const put = body && { method: "PUT", ...(body instanceof File ? { body } : asJson()) };
  const signal = AbortSignal.timeout(body instanceof File || path === "site" ? PATIENCE_WITH_PICTURES_MS : PATIENCE_MS);
  const response = await fetch(`/api/${path}`, { ...put, signal }).catch(() => Promise.reject(new Silence()));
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
