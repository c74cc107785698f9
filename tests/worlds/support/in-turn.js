let previous = Promise.resolve();

/** Runs `start` after those given earlier. Hosts that start together would each compile the same plugins. */
export function inTurn(start) {
  const started = previous.then(start);
  previous = started.catch(() => {});
  return started;
}
