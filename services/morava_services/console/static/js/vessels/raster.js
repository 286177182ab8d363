// Drawing a coloured surface without WebGL, which a clinic's virtual desktops often lack.

/** 256 colours as red, green and blue in turn, between evenly spaced `stops`. */
export function palette(stops) {
  const channels = stops.map((stop) => [1, 3, 5].map((at) => parseInt(stop.slice(at, at + 2), 16)));
  return Uint8Array.from({ length: 768 }, (_, index) => {
    const place = (Math.floor(index / 3) / 255.001) * (stops.length - 1);
    const [below, above] = [0, 1].map((step) => channels[Math.floor(place) + step][index % 3]);
    return below + (above - below) * (place % 1);
  });
}

/** Unit normals at the nodes. A triangle may face either way, as in a mirrored half. */
export function normalsOf(points, triangles) {
  const normals = new Float32Array(points.length);
  for (let first = 0; first < triangles.length; first += 3) {
    const a = 3 * triangles[first], b = 3 * triangles[first + 1], c = 3 * triangles[first + 2];
    const ux = points[b] - points[a], uy = points[b + 1] - points[a + 1], uz = points[b + 2] - points[a + 2];
    const vx = points[c] - points[a], vy = points[c + 1] - points[a + 1], vz = points[c + 2] - points[a + 2];
    const x = uy * vz - uz * vy, y = uz * vx - ux * vz, z = ux * vy - uy * vx;
    for (let corner = 0; corner < 3; corner++) {
      const at = 3 * triangles[first + corner];
      const sign = normals[at] * x + normals[at + 1] * y + normals[at + 2] * z < 0 ? -1 : 1;
      normals[at] += sign * x;
      normals[at + 1] += sign * y;
      normals[at + 2] += sign * z;
    }
  }
  for (let at = 0; at < normals.length; at += 3) {
    const length = Math.hypot(normals[at], normals[at + 1], normals[at + 2]) || 1;
    for (let axis = 0; axis < 3; axis++) normals[at + axis] /= length;
  }
  return normals;
}

export class Raster {
  constructor(width, height) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.depths = new Float32Array(width * height);
    /** For each pixel, the nearest corner of the triangle that it shows, or -1. */
    this.nodes = new Int32Array(width * height);
  }

  /** Each node has a place in pixels (`zs` grow towards the eye), a `shade` from 0 to 255 in `colours`, and a `light` up to 1. */
  draw({ xs, ys, zs, shades, lights }, triangles, colours) {
    const { pixels, depths, nodes, image: { width, height } } = this;
    pixels.fill(0);
    depths.fill(-Infinity);
    nodes.fill(-1);
    for (let first = 0; first < triangles.length; first += 3) {
      const a = triangles[first], b = triangles[first + 1], c = triangles[first + 2];
      const ax = xs[a], ay = ys[a], bx = xs[b] - ax, by = ys[b] - ay, cx = xs[c] - ax, cy = ys[c] - ay;
      const area = bx * cy - by * cx;
      if (!area) continue;
      const left = Math.max(Math.ceil(ax + Math.min(0, bx, cx)), 0), right = Math.min(Math.floor(ax + Math.max(0, bx, cx)), width - 1);
      const top = Math.max(Math.ceil(ay + Math.min(0, by, cy)), 0), bottom = Math.min(Math.floor(ay + Math.max(0, by, cy)), height - 1);
      const ux = cy / area, uy = -cx / area, vx = -by / area, vy = bx / area;
      for (let y = top; y <= bottom; y++) {
        for (let x = left; x <= right; x++) {
          const u = (x - ax) * ux + (y - ay) * uy, v = (x - ax) * vx + (y - ay) * vy, w = 1 - u - v;
          if (u < -1e-5 || v < -1e-5 || w < -1e-5) continue;
          const at = y * width + x, depth = w * zs[a] + u * zs[b] + v * zs[c];
          if (depth <= depths[at]) continue;
          const colour = 3 * ((w * shades[a] + u * shades[b] + v * shades[c]) | 0);
          const light = w * lights[a] + u * lights[b] + v * lights[c];
          depths[at] = depth;
          nodes[at] = w > u && w > v ? a : u > v ? b : c;
          pixels[at] = (255 << 24) | ((colours[colour + 2] * light) << 16) | ((colours[colour + 1] * light) << 8) | (colours[colour] * light);
        }
      }
    }
  }
}
