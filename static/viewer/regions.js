// Sets of voxels, as offsets into a layer.

/** The voxel at `center` and all within `radiusMm` of it. With `flatAxis`, only those in its slice. */
export function ball(grid, center, radiusMm, flatAxis = null) {
  const reach = grid.spacing.map((mm, axis) => (axis === flatAxis ? 0 : radiusMm / mm));
  const low = center.map((value, axis) => Math.max(Math.ceil(value - reach[axis]), 0));
  const high = center.map((value, axis) => Math.min(Math.floor(value + reach[axis]), grid.shape[axis] - 1));
  const squared = (index, axis) => ((index - center[axis]) * grid.spacing[axis]) ** 2;
  const offsets = grid.contains(center) ? [grid.offset(center)] : [];
  for (let k = low[2]; k <= high[2]; k++) {
    for (let j = low[1]; j <= high[1]; j++) {
      const left = radiusMm ** 2 - squared(k, 2) - squared(j, 1);
      const row = j * grid.strides[1] + k * grid.strides[2];
      for (let i = low[0]; i <= high[0]; i++) if (squared(i, 0) <= left) offsets.push(row + i);
    }
  }
  return offsets;
}

/** Points from one to another, close enough to leave no gap. */
export function line(from, to) {
  const steps = Math.ceil(Math.max(...to.map((value, axis) => Math.abs(value - from[axis])))) || 1;
  return Array.from({ length: steps }, (_, step) =>
    from.map((value, axis) => value + ((to[axis] - value) * (step + 1)) / steps),
  );
}

/** The voxels that `belongs` accepts and that touch `start` through others, by a face, an edge or a corner. */
export function connected(grid, voxels, start, belongs) {
  const [width, height, depth] = grid.shape;
  const seen = new Uint8Array(voxels.length);
  const found = belongs(voxels[start]) ? [start] : [];
  seen[start] = 1;
  for (const offset of found) {
    const [i, j, k] = [offset % width, Math.floor(offset / width) % height, Math.floor(offset / (width * height))];
    for (let z = Math.max(k - 1, 0); z <= Math.min(k + 1, depth - 1); z++) {
      for (let y = Math.max(j - 1, 0); y <= Math.min(j + 1, height - 1); y++) {
        for (let x = Math.max(i - 1, 0); x <= Math.min(i + 1, width - 1); x++) {
          const next = x + width * (y + height * z);
          if (!seen[next] && belongs(voxels[next])) found.push(next);
          seen[next] = 1;
        }
      }
    }
  }
  return found;
}
