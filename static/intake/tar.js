// Many files as one tar, so that a folder of thousands goes up as a single stream. The browser reads them as it sends.

const BLOCK = 512;
const encoder = new TextEncoder();
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(size, type) {
  const block = new Uint8Array(BLOCK);
  const put = (offset, text) => block.set(encoder.encode(text), offset);
  put(0, "file");
  put(100, "0000644");
  put(124, size.toString(8).padStart(11, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar  ");
  put(148, `${block.reduce((sum, byte) => sum + byte, 0).toString(8).padStart(6, "0")}\0`);
  return block;
}

/** `entries` are [path, File] pairs. Each path goes in a GNU long-name record, which has no limit on length. */
export function tar(entries) {
  const parts = entries.flatMap(([path, file]) => {
    const name = encoder.encode(`${path}\0`);
    return [header(name.length, "L"), name, padding(name.length), header(file.size, "0"), file, padding(file.size)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
