import * as fs from 'node:fs';
import type { Range } from '../base/address.js';
import { type ByteSource, descriptorSource } from './byte-source.js';
import { OWNER_ONLY, temporaryNameBeside } from './output-file.js';

const BUFFER_SIZE = 1 << 20;

/** A file with no name, which takes a process's memory as fast as it can be read, and which no crash can leave behind. */
export class Spool {
  size = 0;
  private readonly fd: number;
  private readonly buffer = Buffer.allocUnsafe(BUFFER_SIZE);
  private used = 0;

  constructor(besidePath: string) {
    const path = temporaryNameBeside(besidePath);
    this.fd = fs.openSync(path, 'wx+', OWNER_ONLY);
    fs.unlinkSync(path);
  }

  /** Copies a range, and gives its offset here. */
  append(memory: ByteSource, { start, end }: Range): number {
    const offset = this.size;
    for (let address = start; address < end; ) {
      const count = Math.min(end - address, BUFFER_SIZE - this.used);
      memory.readInto(address, this.buffer.subarray(this.used, this.used + count));
      address += count;
      this.size += count;
      this.used += count;
      if (this.used === BUFFER_SIZE) this.flush();
    }
    return offset;
  }

  /** What was appended, which stays readable until the spool is closed. */
  contents(): ByteSource {
    this.flush();
    return { ...descriptorSource(fs, this.fd, this.size, 'the captured memory'), close: () => {} };
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private flush(): void {
    fs.writeFileSync(this.fd, this.buffer.subarray(0, this.used));
    this.used = 0;
  }
}
